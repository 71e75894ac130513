package cli

import "testing"

func TestRedactURL(t *testing.T) {
	for address, want := range map[string]string{
		"":                                  "",
		"https://api.example.com:6443/k8s":  "https://api.example.com:6443/k8s",
		"10.0.0.1:6443":                     "10.0.0.1:6443",
		"https://[::1]:6443":                "https://[::1]:6443",
		"https://jo:secret@api.example.com": "https://YOUR_CREDENTIALS@api.example.com",
		"secret@api.example.com:443":        "YOUR_CREDENTIALS@api.example.com:443",
		"https://api.example.com/?t=secret": "https://api.example.com/",
		"https://jo:se%cret@example.com":    "YOUR_URL",
	} {
		if got := redactURL(address); got != want {
			t.Errorf("%q: got %q, want %q", address, got, want)
		}
	}
}
