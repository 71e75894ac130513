package impact

import (
	"strings"
	"testing"

	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/resource"
)

func FuzzARemovalMeansWhatItsFullSpellingDoes(f *testing.F) {
	for _, words := range []string{"svc/a", "deploy api", "Node/a", "ns/..", "ing/a"} {
		f.Add(words)
	}
	f.Fuzz(func(t *testing.T, words string) {
		removal, err := Parse(strings.Split(words, " "), "shop")
		if err != nil {
			return
		}
		again, err := Parse([]string{removal.Plural(), removal.Name}, "shop")
		if err != nil || again.String() != removal.String() || !kube.Nameable(resource.Scope{Name: removal.Name}) {
			t.Errorf("%v, then %v (%v)", removal, again, err)
		}
	})
}
