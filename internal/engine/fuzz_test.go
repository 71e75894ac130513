package engine

import (
	"slices"
	"strings"
	"testing"

	"github.com/kubeplumb/plumb/internal/impact"
	"github.com/kubeplumb/plumb/internal/kube"
	"github.com/kubeplumb/plumb/internal/resource"
)

func FuzzArgumentsMeanWhatTheirFullSpellingDoes(f *testing.F) {
	for _, words := range []string{"ing/a crd/b.c", "ingress.v1.networking.k8s.io a b", "ing,apiservice", "ing,crd/a", "ing/..", "deploy api", "Node/a"} {
		f.Add(words)
	}
	f.Fuzz(func(t *testing.T, words string) {
		args := strings.Split(words, " ")
		picks, err := ParsePicks(args, "shop", "")
		if err == nil && len(picks) == 0 {
			t.Error("nothing is picked, so any check would pass")
		}
		for _, pick := range picks {
			spelt := strings.TrimSuffix(pick.Kind.Plural()+"/"+pick.Name, "/")
			if again, err := ParsePicks([]string{spelt}, "shop", ""); !slices.Equal(again, []Pick{pick}) || !kube.Nameable(pick.Scope) {
				t.Errorf("%s gives %v (%v)", spelt, again, err)
			}
		}
		if removal, err := impact.Parse(args, "shop"); err == nil {
			again, err := impact.Parse([]string{removal.Plural(), removal.Name}, "shop")
			if err != nil || again.Type != removal.Type || again.NamespacedName != removal.NamespacedName || !kube.Nameable(resource.Scope{Name: removal.Name}) {
				t.Errorf("%v, then %v (%v)", removal, again, err)
			}
		}
	})
}
