package trace

import (
	"cmp"

	"github.com/kubeplumb/plumb/finding"
)

// Ignores reports whether a result of the referrer with this reason would be ignored.
func (p *Pass) Ignores(reason finding.Reason) bool {
	from := p.Referrer
	return p.ignoredBy(&finding.Result{Kind: from.Kind.Kind, Namespace: from.Namespace, Name: from.Name, Reason: reason}) != ""
}

// markIgnored runs after the check, when it is known whether the outcomes are final.
func (p *Pass) markIgnored() {
	for i := range p.outcomes {
		if result := &p.outcomes[i].Result; result.Verdict != finding.Healthy {
			result.IgnoredBy = p.ignoredBy(result)
			result.Ignored = result.IgnoredBy != ""
		}
	}
}

func (p *Pass) ignoredBy(result *finding.Result) finding.IgnoreSource {
	reason := cmp.Or(result.Reason, finding.Reason(result.Verdict))
	switch {
	case p.Referrer.Ignore.Has(reason):
		return finding.ByAnnotation
	case p.Settings.Ignores(result, p.Now):
		return finding.BySettings
	case p.Referrer.Namespace == "", p.State.LacksObjects():
		// Every result is Unverified until its objects are read, and a healthy one must not cost a read of its namespace.
		return ""
	}
	listed := p.State.NamespaceIgnores(p.Referrer.Namespace)
	for _, warning := range listed.Warnings("Namespace", p.Referrer.Namespace) {
		p.Note("%s", warning)
	}
	if listed.Has(reason) {
		return finding.ByNamespace
	}
	return ""
}

// KindSpeltAs is the settings' lookup of a kind.
func (ks Kinds) KindSpeltAs(spelling string) (string, error) {
	kind, err := ks.SpeltAs(spelling)
	if err != nil {
		return "", err
	}
	return kind.Kind, nil
}
