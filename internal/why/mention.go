package why

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
)

// caller is which of the API server's calls an error is about.
type caller int

const (
	anyCaller caller = iota
	admission
	conversion
	aggregation
)

// mention is what one error says of a reference. An empty field narrows nothing.
type mention struct {
	about caller
	// name is a webhook's, and host the one that the API server called.
	name, host string
	api        schema.GroupVersionKind
	// denied is set where the webhook answered, and denied the request.
	denied bool
}

type mentions []mention

// quote allows for a log's escaping, a chat's curly quotes, and a shell that took the quotes away.
const quote = `(?:[\\"'“”]|&quot;|&#34;)*`

type patterns struct{ wrapping, webhook, host, denial, conversion, discovery, groupVersion, resource, noKind *regexp.Regexp }

var compiled = sync.OnceValue(func() patterns {
	const name, groupVersion = `([a-z0-9](?:[a-z0-9.-]*[a-z0-9])?)`, `([a-z0-9][a-z0-9.-]*)/(v[0-9][a-z0-9]*)`
	const discoveryFailure = `(?:complete list of server APIs:|resource list for|stale GroupVersion discovery:|empty response for:|` +
		`[Dd]iscovery failed for some groups, \d+ failing:) `
	return patterns{
		// Colour codes, escaped line breaks, and the bar that Terraform draws beside a wrapped error.
		wrapping:     regexp.MustCompile(`\x1b\[[0-9;]*m|\\+[nt]|│`),
		webhook:      regexp.MustCompile(`failed calling (?:admission )?webhook,? ` + `(?:failing (?:open|closed) )?` + quote + name),
		host:         regexp.MustCompile(`^\S* (?:failed to call webhook: )?Post ` + quote + `https://([^/?\s"\\]+)`),
		denial:       regexp.MustCompile(`admission webhook ` + quote + name + quote + ` (denied the request|does not support dry run)`),
		conversion:   regexp.MustCompile(`conversion webhook for ` + name + `/[a-z0-9-]+, Kind=([A-Za-z0-9]+)`),
		discovery:    regexp.MustCompile(discoveryFailure + groupVersion),
		groupVersion: regexp.MustCompile(`, ` + groupVersion + `: `),
		resource:     regexp.MustCompile(`unable to handle the request \([a-z]+ [^\s.)]+\.` + name),
		noKind:       regexp.MustCompile(`no matches for kind ` + quote + `\w+` + quote + ` in version ` + quote + groupVersion),
	}
})

// unnamedErrors are errors that name no reference, and the calls that may be behind each.
var unnamedErrors = []struct {
	words   string
	mention mention
}{
	{"Metrics API not available", mention{about: aggregation, api: schema.GroupVersionKind{Group: "metrics.k8s.io"}}},
	{"unable to retrieve the complete list of server APIs", mention{about: aggregation}},
	{"the server is currently unable to handle the request", mention{about: aggregation}},
	{"(ServiceUnavailable)", mention{about: aggregation}},
	{"error trying to reach service", mention{about: aggregation}},
	{"the server doesn't have a resource type", mention{about: aggregation}},
	{"failed calling webhook", mention{about: admission}},
	{"request did not complete within", mention{about: admission}},
	{"conversion webhook", mention{about: conversion}},
	{addressRejected, mention{}},
	{"No agent available", mention{}},
}

const addressRejected = "Address is not allowed"

// readMentions falls back on unnamedErrors only where nothing in the message names a reference.
func readMentions(message string) mentions {
	message = unwrapped(message)
	found := namedIn(message)
	if len(found) > 0 {
		return found
	}
	for _, known := range unnamedErrors {
		if strings.Contains(message, known.words) {
			return mentions{known.mention}
		}
	}
	return nil
}

// unwrapped joins a message that a terminal or a log has wrapped into one line.
func unwrapped(message string) string {
	message = strings.Join(strings.Fields(compiled().wrapping.ReplaceAllString(message, " ")), " ")
	return strings.ReplaceAll(message, "Failed calling webhook", "failed calling webhook")
}

// namedIn returns the references that a message of one line names.
func namedIn(message string) (found mentions) {
	p := compiled()
	add := func(m mention) {
		if !slices.Contains(found, m) {
			found = append(found, m)
		}
	}
	for _, at := range p.webhook.FindAllStringSubmatchIndex(message, -1) {
		m := mention{about: admission, name: message[at[2]:at[3]]}
		if host := p.host.FindStringSubmatch(message[at[1]:min(len(message), at[1]+1000)]); host != nil {
			m.host = (&url.URL{Host: host[1]}).Hostname()
		}
		// A webhook's name has dots, which the next word of a sentence does not.
		if strings.Contains(m.name, ".") {
			add(m)
		}
	}
	for _, parts := range p.denial.FindAllStringSubmatch(message, -1) {
		add(mention{about: admission, name: parts[1], denied: true})
	}
	for _, parts := range p.conversion.FindAllStringSubmatch(message, -1) {
		add(mention{about: conversion, api: schema.GroupVersionKind{Group: parts[1], Kind: parts[2]}})
	}
	versions := p.discovery.FindAllStringSubmatch(message, -1)
	if len(versions) > 0 {
		versions = append(versions, p.groupVersion.FindAllStringSubmatch(message, -1)...)
	}
	for _, parts := range append(versions, p.noKind.FindAllStringSubmatch(message, -1)...) {
		add(mention{about: aggregation, api: schema.GroupVersionKind{Group: parts[1], Version: parts[2]}})
	}
	for _, parts := range p.resource.FindAllStringSubmatch(message, -1) {
		add(mention{about: aggregation, api: schema.GroupVersionKind{Group: parts[1]}})
	}
	return found
}

func (m mention) unnamed() bool { return m.name == "" && m.api.Group == "" }

// matches reports whether the error could be about ref.
func (m mention) matches(ref *refs.Reference) bool {
	call := ref.Call
	switch {
	case call == nil:
		return false
	case m.about == anyCaller:
		return true
	case m.about == admission && call.Admission != nil:
		return emptyOr(m.name, call.Admission.Name) && emptyOr(m.host, hostOf(ref))
	case m.about == conversion && call.Conversion != nil:
		// A list is converted under its own kind.
		sameKind := m.api.Kind == call.Conversion.Kind || m.api.Kind == call.Conversion.Kind+"List"
		return m.unnamed() || (m.api.Group == call.Conversion.Group && sameKind)
	case m.about == aggregation && call.Aggregation != nil:
		return emptyOr(m.api.Group, call.Aggregation.Group) && emptyOr(m.api.Version, call.Aggregation.Version)
	}
	return false
}

func emptyOr(mentioned, actual string) bool { return mentioned == "" || mentioned == actual }

func (all mentions) anyMatches(ref *refs.Reference) bool {
	return slices.ContainsFunc(all, func(m mention) bool { return m.matches(ref) })
}

// blames reports whether a message names ref as having failed.
func blames(message string, ref *refs.Reference) bool {
	// Most of a cluster's events can be ruled out without a regular expression.
	name := ref.Subject
	if call := ref.Call; call.Conversion != nil {
		name = call.Conversion.Group
	} else if call.Aggregation != nil {
		name = call.Aggregation.Group
	}
	if !strings.Contains(message, name) {
		return false
	}
	return slices.ContainsFunc(namedIn(unwrapped(message)), func(m mention) bool { return !m.denied && m.matches(ref) })
}

func hostOf(ref *refs.Reference) string {
	if address, err := url.Parse(ref.URL); !ref.HasService() && err == nil {
		return address.Hostname()
	}
	return ref.ServerName()
}

func (m mention) kinds() []*resource.Type {
	switch m.about {
	case admission:
		return []*resource.Type{refs.MutatingWebhooks, refs.ValidatingWebhooks}
	case conversion:
		return []*resource.Type{refs.CRDs}
	case aggregation:
		return []*resource.Type{refs.APIServices}
	}
	return []*resource.Type{refs.APIServices, refs.CRDs, refs.MutatingWebhooks, refs.ValidatingWebhooks}
}

// String is "webhook policy.example.com" or, for an unnamed mention, "webhook".
func (m mention) String() string {
	switch m.about {
	case admission:
		return strings.TrimSpace("webhook " + m.name)
	case conversion:
		return strings.TrimSuffix("conversion webhook for "+m.api.GroupKind().String(), " for ")
	case aggregation:
		return strings.TrimSpace("aggregated API " + strings.TrimSuffix(m.api.Group+"/"+m.api.Version, "/"))
	}
	return "webhook or aggregated API"
}
