package probe

import (
	"net/url"
	"path"
	"strings"
	"testing"
)

var pathsBelowProxy = map[string]string{
	"/": "", "/cart": "cart", "/cart/": "cart/", "//cart": "cart", "/a/./b": "a/b", "/a b": "a%20b", "/a%3Fb": "a%3Fb", "/cart?id=1": "cart",
	"/../../secrets": "", "/%2e%2e/exec": "", "/%252e%252e/exec": "", "cart": "", "https://shop": "",
}

func TestPathBelowProxy(t *testing.T) {
	for requested, want := range pathsBelowProxy {
		if got := pathBelowProxy(requested); got != want {
			t.Errorf("%q: got %q, want %q", requested, got, want)
		}
	}
}

func FuzzPathBelowProxy(f *testing.F) {
	for requested := range pathsBelowProxy {
		f.Add(requested)
	}
	const prefix = "/api/v1/namespaces/shop/pods/web/proxy/"
	f.Fuzz(func(t *testing.T, requested string) {
		whole := prefix + pathBelowProxy(requested)
		if strings.ContainsAny(whole, "?# \r\n") {
			t.Fatalf("%q gives %q", requested, whole)
		}
		// Each proxy on the way may decode it again.
		for range 3 {
			decoded, err := url.PathUnescape(whole)
			if err != nil || !strings.HasPrefix(path.Clean(decoded)+"/", prefix) {
				t.Fatalf("%q gives %q: %v", requested, whole, err)
			}
			whole = decoded
		}
	})
}
