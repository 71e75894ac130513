package kinds

import (
	"path/filepath"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/kinds/kindtest"
)

func TestFixtures(t *testing.T) {
	files, err := filepath.Glob("*/testdata/*.yaml")
	if err != nil {
		t.Fatal(err)
	}
	seen, ran := sets.New[finding.Reason](), 0
	for _, file := range files {
		t.Run(file, func(t *testing.T) {
			ran++
			seen.Insert(kindtest.Run(t, All(), file)...)
		})
	}
	for _, entry := range finding.Catalogue() {
		if ran == len(files) && !seen.Has(entry.Reason) {
			t.Errorf("no fixture gives the reason %s", entry.Reason)
		}
	}
}

func TestEachKindIsComplete(t *testing.T) {
	names := sets.New[string]()
	for _, kind := range All() {
		if kind.Doc == "" || kind.Decode == nil || kind.Check == nil || kind.Consequence == nil {
			t.Errorf("%s lacks a required field", kind.Kind)
		}
		if names.Has(kind.Kind) {
			t.Errorf("two kinds are called %s, which reports could not tell apart", kind.Kind)
		}
		names.Insert(kind.Kind)
	}
}
