package engine

import (
	"slices"
	"strings"
	"testing"

	"github.com/kubeplumb/plumb/internal/kinds"
	"github.com/kubeplumb/plumb/internal/kube"
)

func FuzzArgumentsMeanWhatTheirFullSpellingDoes(f *testing.F) {
	for _, words := range []string{"ing/a crd/b.c", "ingress.v1.networking.k8s.io a b", "ing,apiservice", "ing,crd/a", "ing/..", "deploy api", "Node/a"} {
		f.Add(words)
	}
	f.Fuzz(func(t *testing.T, words string) {
		args := strings.Split(words, " ")
		selection, err := ParseSelection(kinds.All(), args, "shop", "")
		if err == nil && len(selection.Selectors) == 0 {
			t.Error("nothing is selected, so any check would pass")
		}
		for _, selector := range selection.Selectors {
			spelt := strings.TrimSuffix(selector.Kind.Plural()+"/"+selector.Name, "/")
			again, err := ParseSelection(kinds.All(), []string{spelt}, "shop", "")
			if !slices.Equal(again.Selectors, []ObjectSelector{selector}) || !kube.Nameable(selector.Scope) {
				t.Errorf("%s gives %v (%v)", spelt, again, err)
			}
		}
	})
}
