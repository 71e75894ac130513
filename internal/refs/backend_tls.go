package refs

import (
	"slices"
	"strings"
)

// MentionsTLS reports whether an annotation may tell a controller to speak TLS to a backend.
// Each controller has its own, such as backend-protocol: HTTPS or serversscheme: https, so this goes by the words that they share.
func MentionsTLS(annotations map[string]string) bool {
	for key, value := range annotations {
		name := key[strings.LastIndex(key, "/")+1:]
		aboutBackend := containsAny(name, "protocol", "scheme", "upstream", "ssl-services", "server-ssl", "secure-backends", "passthrough")
		if aboutBackend && containsAny(strings.ToLower(name+" "+value), "https", "grpcs", "http2", "h2", "tls", "ssl", "secure") {
			return true
		}
	}
	return false
}

func containsAny(text string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}
