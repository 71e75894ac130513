package why

import (
	"strings"
	"testing"

	"github.com/kubeplumb/plumb/internal/kinds"
	"github.com/kubeplumb/plumb/internal/kinds/kindtest"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/trace"
)

func TestTheRuleThatWinsForAURL(t *testing.T) {
	all := kinds.All()
	store := kindtest.Store(t, all, "testdata/urls.yaml")
	var referrers []*refs.Referrer
	for _, kind := range all {
		if kind.MatchURL != nil {
			referrers = append(referrers, store.Referrers(kind.Type, resource.Scope{})...)
		}
	}
	for word, want := range map[string]string{
		"https://shop.example.com":            "root",
		"https://SHOP.example.com.:8443/cart": "cart",
		"https://shop.example.com/cart/1":     "cart",
		"https://shop.example.com/carts":      "root",
		"https://shop.example.com/cart/pay":   "pay",
		"https://shop.example.com/cart/pay/1": "cart",
		"http://other.example.com/":           "wildcard",
		"http://api.example.com/v2/a":         "pattern",
		"http://api.example.com/":             "",
		"http://a.b.example.com/":             "catch-all own-default",
		"http://traefik.test/apis":            "by-letter",
		"http://traefik.test/":                "own-default",
		"http://balancer.test/img/logos/a":    "glob",
		"http://app.routes.test/":             "app",
		"http://app.routes.test/v1/a":         "v1",
		"http://app.routes.test/v1/a?beta=1":  "beta",
		"http://app.routes.test/v1/status":    "status",
		"http://a.b.routes.test/v1/long/path": "any-route",
		"http://app.routes.test/v1/long/path": "v1",
		"https://secure.routes.test/":         "secure",
		"http://secure.routes.test/":          "any-route",
		"http://orphan.test/":                 "orphan",
		"https://console.test/admin/users":    "admin",
		"http://console.test/admin/users":     "console",
	} {
		question, err := Parse(all, []string{word})
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, m := range bestOfEachEntry(matchURL(all, trace.Input{State: store.View()}, referrers, question.url)) {
			got = append(got, m.References[0].Service.Name)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s goes to %q, want %q", word, got, want)
		}
	}
}

func TestAURLLosesItsPassword(t *testing.T) {
	question, err := Parse(kinds.All(), []string{"https://me:secret@shop.example.com?a=1#top"})
	if err != nil || question.url.String() != "https://shop.example.com/?a=1" {
		t.Errorf("got %v, %v", question.url, err)
	}
	for _, bad := range []string{"https://me:secret@/cart", "https://me:secret@a b/", "http://me:secret@[::1"} {
		if _, err := parseURL(bad); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v", bad, err)
		}
	}
}
