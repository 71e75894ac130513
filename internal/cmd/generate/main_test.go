package main

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

func TestGeneratedFilesAreCurrent(t *testing.T) {
	files, err := generate()
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range files {
		if written, err := os.ReadFile(filepath.Join(root, name)); !bytes.Equal(written, want) {
			t.Errorf("%s is stale (%v): run make generate", name, err)
		}
	}
}
