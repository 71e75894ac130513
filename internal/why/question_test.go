package why

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/kubeplumb/plumb/internal/kinds"
)

// The end-to-end tests use errors as the lab prints them. These are the forms that logs and other programs give them.
func TestErrorsAsTheyArePassedOn(t *testing.T) {
	for message, want := range map[string]string{
		`{"error":"Internal error occurred: failed calling webhook \"a.b.c\": failed to call webhook: Post \"https://hook.ns.svc:443/x?timeout=10s\": EOF"}`: "webhook a.b.c at hook.ns.svc",
		"│ Error: Internal error occurred: failed calling\n│ webhook \"a.b.c\": failed to call webhook: Post\n│ \"https://[fd00::1]:8443/\": EOF":            "webhook a.b.c at fd00::1",
		"\x1b[31mfailed calling webhook \x1b[0m“a.b.c”":                                               "webhook a.b.c",
		`Failed calling webhook, failing open a.b.c: failed calling webhook "a.b.c": EOF`:             "webhook a.b.c",
		`failed calling webhook "a.b.c": EOF\nfailed calling webhook "d.e.f": Address is not allowed`: "webhook a.b.c; webhook d.e.f",
		`failed calling webhook for some reason`:                                                      "webhook",
		`admission webhook "a.b.c" denied the request: no`:                                            "webhook a.b.c denied",
		`conversion webhook for a.io/v1, Kind=WidgetList failed: EOF`:                                 "conversion webhook for WidgetList.a.io",

		"could not get apiVersions from Kubernetes: unable to retrieve the complete list of server APIs: a.io/v1beta1: the server is currently unable to handle the request, b.io/v2: stale GroupVersion discovery: b.io/v2": "aggregated API a.io/v1beta1; aggregated API b.io/v2",
		`couldn't get resource list for a.io/v1: the server is currently unable to handle the request`:                                                                                                                       "aggregated API a.io/v1",
		`the server is currently unable to handle the request (get nodes.metrics.k8s.io)`:                                                                                                                                    "aggregated API metrics.k8s.io",
		`the server is currently unable to handle the request (get pods.metrics.k8s.io web-0)`:                                                                                                                               "aggregated API metrics.k8s.io",
		`the server is currently unable to handle the request (get pods)`:                                                                                                                                                    "aggregated API",
		`error: Metrics API not available`:                           "aggregated API metrics.k8s.io",
		`Address is not allowed`:                                     "webhook or aggregated API",
		`service "x" not found, said failed calling webhook "a.b.c"`: "webhook a.b.c",
		`ingress/web failed calling webhook "a.b.c"`:                 "webhook a.b.c",
		`a.b.c`: "webhook a.b.c",
	} {
		question, err := Parse(kinds.All(), []string{message})
		var got []string
		for _, c := range question.mentions {
			got = append(got, strings.TrimSuffix(fmt.Sprint(c, " at ", c.host), " at ")+map[bool]string{true: " denied"}[c.denied])
		}
		if strings.Join(got, "; ") != want || err != nil {
			t.Errorf("%s\ngives %q (%v), want %q", message, got, err, want)
		}
	}
}

func TestObjects(t *testing.T) {
	for words, want := range map[string]Question{
		"ns/old":         {namespace: "old"},
		"Namespaces old": {namespace: "old"},
		"svc/api":        {service: "api"},
		"ing web":        {objects: []string{"ing", "web"}},
		"ing/a crd/b.c":  {objects: []string{"ing/a", "crd/b.c"}},
	} {
		if got, err := Parse(kinds.All(), strings.Fields(words)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s is %+v (%v), want %+v", words, got, err, want)
		}
	}
	for _, words := range []string{"", "service", "ns/", "svc/..", "svc/a/b", "ing/a/b", "gadget/a", "hello"} {
		if got, err := Parse(kinds.All(), []string{words}); err == nil {
			t.Errorf("%q is taken as %+v", words, got)
		}
	}
}
