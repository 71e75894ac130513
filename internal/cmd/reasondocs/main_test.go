package main

import (
	"bytes"
	"os"
	"testing"
)

func TestDocsAreCurrent(t *testing.T) {
	written, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(written, markdown()) {
		t.Error("docs/reasons.md is stale: run make docs")
	}
}
