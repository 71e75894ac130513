package controller

import (
	"debug/elf"
	"slices"
	"testing"
)

// A template may call any exported method, so with one the linker keeps them all: some 50 MB, mostly the Compute API's.
func TestTheProgramRunsNoTemplate(t *testing.T) {
	program, err := elf.Open(binary)
	must(t, err)
	defer program.Close()
	symbols, err := program.Symbols()
	must(t, err)
	if slices.ContainsFunc(symbols, func(s elf.Symbol) bool { return s.Name == "text/template.(*state).evalField" }) {
		t.Error("text/template is linked in; go build -ldflags=-dumpdep shows what uses it")
	}
}
