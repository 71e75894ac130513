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
	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// asker is one question on its way to an answer.
type asker struct {
	engine.Job
	progress func(string)
	query    *engine.Query
	answer   []string

	mu    sync.Mutex
	notes []string
}

// Ask answers a question. Of the job's selection it uses only the Kinds. Its Probes.Home is where
// a namespaced object is looked for, unless everywhere is set. With an error there may be a report too.
func Ask(ctx context.Context, job engine.Job, question Question, everywhere bool, progress func(string)) (*finding.Report, error) {
	job.Hops, job.Probes.EveryReplica = true, true
	a := &asker{Job: job, progress: progress}
	progress("reading the cluster")
	var outcomes []trace.Outcome
	var err error
	switch {
	case question.namespace != "":
		outcomes, err = a.aboutNamespace(ctx, question.namespace)
	case question.service != "" && everywhere:
		err = errors.New("a Service is in one namespace: give it with -n, not -A")
	case question.service != "":
		outcomes, err = a.aboutService(ctx, question.service)
	case question.url != nil:
		outcomes, err = a.aboutURL(ctx, question.url)
	case len(question.mentions) > 0:
		outcomes, err = a.aboutError(ctx, question.mentions)
	default:
		outcomes, err = a.aboutObjects(ctx, question.objects, everywhere)
	}
	if err != nil {
		return nil, err
	}
	a.addContext(ctx, outcomes)
	report := finding.NewReport(nil, nil)
	if a.query != nil {
		report, err = a.query.Report(outcomes, a.notes)
	}
	report.Summary.Answer = a.answer
	return report, cmp.Or(err, ctx.Err())
}

func (a *asker) say(format string, args ...any) {
	a.answer = append(a.answer, text.Printable(fmt.Sprintf(format, args...)))
}

// read reads the referrers of a selection.
func (a *asker) read(ctx context.Context, selection engine.Selection) (err error) {
	a.Selection = selection
	a.query, err = engine.NewQuery(ctx, a.Job, blocksWorkloads)
	return err
}

// readKinds reads every referrer of some kinds.
func (a *asker) readKinds(ctx context.Context, types []*resource.Type) error {
	selection := engine.Selection{Kinds: a.Selection.Kinds}
	for _, kind := range selection.Kinds {
		if slices.Contains(types, kind.Type) {
			selection.Selectors = append(selection.Selectors, engine.ObjectSelector{Kind: kind})
		}
	}
	return a.read(ctx, selection)
}

func (a *asker) aboutObjects(ctx context.Context, objects []string, everywhere bool) ([]trace.Outcome, error) {
	namespace := a.Probes.Home
	if everywhere {
		namespace = metav1.NamespaceAll
	}
	selection, err := engine.ParseSelection(a.Selection.Kinds, objects, namespace, "")
	if err == nil {
		err = a.read(ctx, selection)
	}
	if err != nil {
		return nil, err
	}
	return a.query.Trace(ctx, nil, a.progress)
}

func (a *asker) asFarAsRead() string {
	if a.query.Complete {
		return ""
	}
	return ", among those that plumb may read"
}

func failing(outcome trace.Outcome) bool { return outcome.Verdict.AtLeast(finding.Degraded) }

// list passes on each object of a query, and reports whether that worked.
// What is read here only adds to an answer, so a failure is a note.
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
