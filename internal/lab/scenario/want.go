package scenario

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubeplumb/plumb/finding"
)

// Want is what plumb must say in the worst result of a scenario's referrer.
// A list has several entries only where the design leaves a choice.
type Want struct {
	verdicts []finding.Verdict
	// reasons and evidence may be empty, for any.
	reasons  []finding.Reason
	evidence finding.Evidence
	// mentions must be in the message, consequence or fix, in either case.
	// {app} stands for the scenario's name.
	mentions []string
	ignored  bool
}

var (
	healthy = verdict(finding.Healthy)
	proven  = healthy.at(finding.EndToEnd)
)

func verdict(v finding.Verdict, reasons ...finding.Reason) Want {
	return Want{verdicts: []finding.Verdict{v}, reasons: reasons}
}

func idle(reasons ...finding.Reason) Want       { return verdict(finding.Idle, reasons...) }
func unverified(reasons ...finding.Reason) Want { return verdict(finding.Unverified, reasons...) }
func atRisk(reasons ...finding.Reason) Want     { return verdict(finding.AtRisk, reasons...) }
func degraded(reasons ...finding.Reason) Want   { return verdict(finding.Degraded, reasons...) }
func broken(reasons ...finding.Reason) Want     { return verdict(finding.Broken, reasons...) }

func (w Want) at(evidence finding.Evidence) Want { w.evidence = evidence; return w }
func (w Want) naming(texts ...string) Want       { w.mentions = texts; return w }
func (w Want) markedIgnored() Want               { w.ignored = true; return w }

// or allows other verdicts, with any reason.
func (w Want) or(verdicts ...finding.Verdict) Want {
	w.verdicts = slices.Concat(w.verdicts, verdicts)
	return w
}

// Check says how a result of the named scenario falls short.
func (w Want) Check(scenario string, got finding.Result) error {
	switch {
	case !slices.Contains(w.verdicts, got.Verdict):
		return errors.New("wrong verdict")
	case got.Verdict == w.verdicts[0] && len(w.reasons) > 0 && !slices.Contains(w.reasons, got.Reason):
		return errors.New("wrong reason")
	case got.Verdict.AtLeast(finding.AtRisk) && (got.Reason == "" || got.Message == "" || got.Fix == ""):
		return errors.New("a fault needs a reason, a message and a fix")
	case w.evidence != "" && got.Evidence != w.evidence:
		return errors.New("wrong evidence")
	case got.Ignored != w.ignored:
		return fmt.Errorf("ignored is %t", got.Ignored)
	}
	said := strings.ToLower(got.Message + "\n" + got.Consequence + "\n" + got.Fix)
	for _, text := range w.mentions {
		if text = strings.ReplaceAll(text, "{app}", scenario); !strings.Contains(said, strings.ToLower(text)) {
			return fmt.Errorf("%q is not mentioned", text)
		}
	}
	return nil
}

func (w Want) String() string {
	text := string(w.verdicts[0])
	if len(w.reasons) > 0 {
		text += ", " + join(w.reasons, " or ")
	}
	if w.evidence != "" {
		text += ", at evidence " + string(w.evidence)
	}
	if len(w.mentions) > 0 {
		text += ", naming `" + join(w.mentions, "` and `") + "`"
	}
	if w.ignored {
		text += ", marked as ignored"
	}
	if len(w.verdicts) > 1 {
		text += "; or " + join(w.verdicts[1:], " or ")
	}
	return text
}

func join[T ~string](items []T, separator string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = string(item)
	}
	return strings.Join(texts, separator)
}

func (w Want) alarms() bool { return w.verdicts[0].AtLeast(finding.AtRisk) }
