package text

import (
	"flag"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"
)

// -rapid.seed overrides this.
func init() { _ = flag.Set("rapid.seed", "1") }

func TestWording(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Printable("naïve → 日本"), "naïve → 日本"},
		{Printable("a\x1b[2J\n\u202e\u009b\xff"), `a\x1b[2J\n\u202e\u009b\ufffd`},
		{Clip(" a\n\tb "), "a b"},
		{Clip(strings.Repeat("é", maxClipLength+1)), strings.Repeat("é", maxClipLength) + "…"},
		{Count(1, "pod"), "1 pod"},
		{Count(0, "pod"), "0 pods"},
		{Count(2, "Ingress"), "2 Ingresses"},
		{And(nil), ""},
		{Or([]string{"a", "b"}), "a or b"},
		{And(strings.Fields("a b c d e f")), "a, b, c, d, e and f"},
		{And(strings.Fields("a b c d e f g")), "a, b, c, d, e and 2 more"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}

func FuzzPrintable(f *testing.F) {
	for _, seed := range []string{"", "plain", "\x1b]0;title\a", "\r\u2028\u200b", "\xc2", "\x9b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		got := Printable(s)
		acts := func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) }
		if !utf8.ValidString(got) || strings.ContainsFunc(got, acts) || Printable(got) != got {
			t.Errorf("%q became %q", s, got)
		}
	})
}

func TestAShellSplitsACommandBackIntoItsArguments(t *testing.T) {
	argument := rapid.StringOf(rapid.SampledFrom([]rune("a-=é \t\n'\"\\$`;&|<>*?~#!(){}[]")))
	rapid.Check(t, func(t *rapid.T) {
		args := rapid.SliceOfN(argument, 1, 4).Draw(t, "args")
		output, err := exec.Command("sh", "-c", `printf '%s\0' `+Command(args...)).Output()
		if got := strings.Split(string(output), "\x00"); err != nil || !slices.Equal(got[:len(got)-1], args) {
			t.Fatalf("%s gave %q (%v)", Command(args...), got, err)
		}
	})
}
