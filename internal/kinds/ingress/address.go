package ingress

import (
	"errors"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/trace"
)

// checkAddress returns a result if no controller has given the Ingress an address.
func checkAddress(p *trace.Pass) []trace.Result {
	if detailsOf(p.Referrer).address != "" {
		return nil
	}
	field, f := whyNoAddress(p)
	if f == nil {
		return nil
	}
	consequence := "Nothing may be serving this Ingress."
	if f.Is(finding.Broken) {
		consequence = "Nothing serves this Ingress."
	}
	return []trace.Result{{Field: field, Finding: f.WithConsequence(consequence)}}
}

func whyNoAddress(p *trace.Pass) (field string, _ *trace.Finding) {
	ingress := detailsOf(p.Referrer)
	var unread string
	if ingress.classIsObject {
		all, err := allClasses(p)
		if err != nil {
			unread = p.NoteUnread(classes.Type, "", err)
		} else if classOf(ingress, all) == nil {
			return "spec.ingressClassName", classNotFound(p, ingress.class, all)
		}
	}
	if p.Referrer.FromFile() {
		return "", nil
	}
	f := compareWithOthers(p, ingress.class)
	if ingress.class == "" && f.Is(finding.Unverified) {
		if noClass := withoutClass(p); noClass != nil {
			return "spec.ingressClassName", noClass
		}
	}
	if unread != "" {
		f = f.Append("%s", unread)
	}
	return "status.loadBalancer", f.At("no address").WithFix("See what the controller says of it", p.DescribeReferrer())
}

// compareWithOthers is Broken only if other Ingresses of the class have an address. Some controllers never publish one.
func compareWithOthers(p *trace.Pass, class string) *trace.Finding {
	ofClass := "of class " + class
	if class == "" {
		ofClass = "without a class"
	}
	err := p.State.Require(Type, resource.Scope{}, state.Hint)
	if err != nil && !errors.Is(err, state.ErrUnread) {
		_ = p.State.Require(Type, resource.Scope{Namespace: p.Referrer.Namespace}, state.Hint)
	}
	switch {
	case addressedClasses(p.State)[class]:
		p.State.ReadAgain(Type, p.Referrer.Key())
		return trace.Broken(finding.NoAddress, "The controller has given other Ingresses %s an address, but not this one.", ofClass)
	case err != nil:
		return trace.Unverified(finding.NoAddress, "No controller has given this Ingress %s an address. Some publish none.", ofClass)
	}
	const format = "No Ingress %s has an address. Either no controller serves them, or it publishes none."
	return trace.Unverified(finding.NoAddress, format, ofClass)
}

// addressedClasses returns the classes of which some Ingress has an address.
func addressedClasses(view *state.View) map[string]bool {
	type key struct{}
	return state.Cached(view, key{}, func() map[string]bool {
		addressed := map[string]bool{}
		for _, referrer := range view.HeldReferrers(Type, resource.Scope{}) {
			if ingress := detailsOf(referrer); ingress.address != "" {
				addressed[ingress.class] = true
			}
		}
		return addressed
	})
}
