package probe

import (
	"net/url"
	"path"
	"strconv"

	"github.com/kubeplumb/plumb/internal/refs"
)

// baseURL is the scheme and host that the API server calls.
func baseURL(ref *refs.Reference) *url.URL {
	if parsed, err := url.Parse(ref.URL); err == nil && ref.URL != "" {
		return &url.URL{Scheme: "https", Host: parsed.Host, Path: "/"}
	}
	return &url.URL{Scheme: "https", Host: ref.ServerName() + ":" + ref.Port.String(), Path: "/"}
}

// ServerName is the name that the API server expects in the backend's certificate.
func ServerName(ref *refs.Reference) string { return baseURL(ref).Hostname() }

// URLAddress is where a webhook that is called by URL listens.
func URLAddress(ref *refs.Reference) Address {
	port, err := strconv.ParseInt(baseURL(ref).Port(), 10, 32)
	if err != nil {
		port = 443
	}
	return Address{Host: ServerName(ref), Port: int32(port)}
}

// Path is where on the backend the API server sends its call. Its client drops a slash at the end.
func Path(ref *refs.Reference) string {
	if parsed, err := url.Parse(ref.URL); err == nil && ref.URL != "" {
		return path.Join("/", parsed.Path)
	}
	return path.Join("/", ref.Call.Path)
}
