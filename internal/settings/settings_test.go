package settings

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/kubeplumb/plumb/finding"
)

func onlyIngress(spelling string) (string, error) {
	if !strings.EqualFold(spelling, "ingress") {
		return "", errors.New("unknown kind")
	}
	return "Ingress", nil
}

var mistakes = map[string]string{
	`ignores: []`:                           `line 1: unknown key "ignores"`,
	`dialExternal: true`:                    `unknown key "dialExternal"`,
	`ignore: [{name: a, reasn: NoAddress}]`: `unknown key "reasn"`,
	`ignore: [{until: 2027-06-01}]`:         "ignore[0]: give at least one",
	`ignore: [{name: a}, null]`:             "ignore[1]: give at least one",
	`ignore: [{kind: Ingress, name: ""}]`:   "name needs one value",
	`ignore: [{kind: Ingress, name: null}]`: "name needs one value",
	`ignore: [{name: [a, b]}]`:              "name needs one value",
	`ignore: [{name: a, name: b}]`:          "already defined",
	`ignore: [{name: "a["}]`:                "not a glob",
	`ignore: [{kind: Pod}]`:                 "kind: unknown kind",
	`ignore: [{reason: ServiceMissing}]`:    "not a reason",
	`ignore: [{name: a, until: soon}]`:      "not a date",
	`ignore: {name: a}`:                     "a map does not belong here",
	`probe: [{name: a, level: call}]`:       "can only lower",
	`probe: [{name: a}]`:                    "can only lower",
	"ignore: []\n---\nignore: [{name: a}]":  "one YAML document",
}

func TestAMistakeIsAnError(t *testing.T) {
	for written, want := range mistakes {
		if _, err := parse([]byte(written), onlyIngress); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", written, err, want)
		}
	}
	if _, err := parse([]byte(strings.Repeat("\n", maxBytes+1)), onlyIngress); err == nil {
		t.Error("a file that was cut short passes")
	}
}

func TestWhatAnEntryIgnores(t *testing.T) {
	now := time.Date(2027, time.June, 1, 23, 59, 0, 0, time.UTC)
	site := &finding.Result{Kind: "Ingress", Namespace: "preview-7", Name: "web", Verdict: finding.Broken, Reason: finding.ServiceNotFound}
	hook := &finding.Result{Kind: "MutatingWebhookConfiguration", Name: "web", Verdict: finding.Idle}
	for entry, want := range map[string][2]bool{
		``: {},
		`{kind: ingress, namespace: "preview-*", name: "*", reason: servicenotfound, until: 2027-06-01, comment: why}`: {true, false},
		`{name: web}`:                    {true, true},
		`{name: we}`:                     {},
		`{kind: Ingress}`:                {true, false},
		`{namespace: "*"}`:               {true, false},
		`{namespace: preview}`:           {},
		`{reason: Idle}`:                 {false, true},
		`{reason: Broken}`:               {},
		`{name: web, until: 2027-05-31}`: {},
	} {
		s, err := parse([]byte("ignore: ["+entry+"]"), onlyIngress)
		if got := [2]bool{s.Ignores(site, now), s.Ignores(hook, now)}; err != nil || got != want {
			t.Errorf("%s: got %v, %v", entry, got, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("")
	for written := range mistakes {
		f.Add(written)
	}
	f.Fuzz(func(t *testing.T, written string) {
		s, _ := parse([]byte(written), onlyIngress)
		for _, entry := range s.ignores {
			if entry.match == (match{}) && entry.reason == "" {
				t.Error("an entry ignores everything")
			}
		}
	})
}
