// Package why answers a question about one fault: it finds the references that the question
// is about, has the engine trace them hop by hop, and adds what lies around each fault.
package why

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/engine"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// asker is one question on its way to an answer.
type asker struct {
	engine.Job
	doing   func(string)
	inquiry *engine.Inquiry
	answer  []string

	mu    sync.Mutex
	notes []string
}

// Ask answers a question. The job's selection is the question's to make: its Probes.Home is where
// a namespaced object is looked for, unless everywhere is set. With an error there may be a report too.
func Ask(ctx context.Context, job engine.Job, question Question, everywhere bool, doing func(string)) (*finding.Report, error) {
	job.Hops = true
	a := &asker{Job: job, doing: doing}
	doing("reading the cluster")
	var outcomes []trace.Outcome
	var err error
	switch {
	case question.namespace != "":
		outcomes, err = a.aboutNamespace(ctx, question.namespace)
	case question.service != "" && everywhere:
		err = errors.New("a Service is in one namespace: give it with -n, not -A")
	case question.service != "":
		outcomes, err = a.aboutService(ctx, question.service)
	case len(question.clues) > 0:
		outcomes, err = a.aboutError(ctx, question.clues)
	default:
		outcomes, err = a.aboutObjects(ctx, question.objects, everywhere)
	}
	if err != nil {
		return nil, err
	}
	a.surround(ctx, outcomes)
	report := finding.NewReport(nil, nil)
	if a.inquiry != nil {
		report, err = a.inquiry.Report(outcomes, a.notes)
	}
	report.Summary.Answer = a.answer
	return report, cmp.Or(err, ctx.Err())
}

func (a *asker) say(format string, args ...any) {
	a.answer = append(a.answer, text.Printable(fmt.Sprintf(format, args...)))
}

func (a *asker) inquire(ctx context.Context, picks []engine.Pick) (err error) {
	a.Selection = engine.Selection{Picks: picks}
	a.inquiry, err = engine.Inquire(ctx, a.Job, blocksWorkloads)
	return err
}

func (a *asker) aboutObjects(ctx context.Context, objects []string, everywhere bool) ([]trace.Outcome, error) {
	namespace := a.Probes.Home
	if everywhere {
		namespace = metav1.NamespaceAll
	}
	picks, err := engine.ParsePicks(objects, namespace, "")
	if err == nil {
		err = a.inquire(ctx, picks)
	}
	if err != nil {
		return nil, err
	}
	return a.inquiry.Trace(ctx, nil, a.doing)
}

func (a *asker) asFarAsRead() string {
	if a.inquiry.Complete {
		return ""
	}
	return ", among those that plumb may read"
}

func failing(outcome trace.Outcome) bool { return outcome.Verdict.AtLeast(finding.Degraded) }

func picksOf(kinds []*refs.Kind) (picks []engine.Pick) {
	for _, kind := range kinds {
		if pick := (engine.Pick{Kind: kind}); !slices.Contains(picks, pick) {
			picks = append(picks, pick)
		}
	}
	return picks
}

// list passes on each object of a query, and reports whether that worked. What is read here only adds to an answer, so a failure is a note.
func list[O resource.Object](ctx context.Context, a *asker, query resource.Query, add func(O)) bool {
	_, err := a.Client.List(ctx, query, func(object resource.Object) { add(object.(O)) })
	return a.wasListed(query, err)
}

func (a *asker) wasListed(query resource.Query, err error) bool {
	if err == nil {
		return true
	}
	note := fmt.Sprintf("Could not list %s: %s.", query, text.Clip(err.Error()))
	if apierrors.IsForbidden(err) {
		note = fmt.Sprintf("Not allowed to list %s, so what they would show is missing.", query)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.notes = append(a.notes, text.Printable(note))
	return false
}
