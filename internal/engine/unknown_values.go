package engine

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/state"
	"github.com/kubeplumb/plumb/internal/state/manifest"
	"github.com/kubeplumb/plumb/internal/text"
	"github.com/kubeplumb/plumb/internal/trace"
)

// unknownValues finds the outcomes that rest on a value which is encrypted, or has a variable that is expanded at deploy time.
// The trace takes such a value as written, or as absent if it does not fit its field.
type unknownValues struct {
	files *manifest.Files
	view  *state.View
	// services have a variable in their name or namespace. workloads have any unknown value.
	services  []state.Named[*state.Service]
	workloads []state.Named[*state.Template]
}

// markUnknownValues makes each outcome Unverified that another value could change.
func (c *checker) markUnknownValues(files *manifest.Files, outcomes []trace.Outcome) {
	u := unknownValues{files: files, view: c.store.View()}
	for _, service := range files.Services {
		if manifest.Variable(service.Namespace) != "" || manifest.Variable(service.Name) != "" {
			u.services = append(u.services, service)
		}
	}
	for _, workload := range files.Workloads {
		if len(workload.Object.Source.Unknown) > 0 {
			u.workloads = append(u.workloads, workload)
		}
	}
	for i := range outcomes {
		outcome := &outcomes[i]
		if outcome.Change == finding.Unchanged || outcome.Verdict == finding.Idle {
			continue
		}
		if why := u.why(outcome); why != "" {
			outcome.MarkUnverified(strings.TrimSpace(why + text.If(outcome.Message != "", " As written: "+outcome.Message)))
		}
	}
}

func (u unknownValues) why(outcome *trace.Outcome) string {
	stage, source, ref := outcome.Reason.Stage(), outcome.From.Source, outcome.Ref
	switch {
	case outcome.Reason == finding.ServiceNotFound && ref != nil:
		return u.whyOfMissingService(outcome)
	case faulty(*outcome) && stage != finding.StageService && stage != finding.StageEndpoints:
		// Hosts, certificates and parents are matched across objects, so any unknown value in those may be the cause.
		return cmp.Or(source.UnknownIn(""), u.files.UnknownSupport)
	case ref == nil || !ref.HasService():
		return ""
	}
	service, _ := u.view.Service(ref.Service)
	if service == nil {
		return ""
	}
	why := cmp.Or(source.UnknownIn(manifest.PortOf(ref)), service.Source.UnknownIn(manifest.ServicePorts, "spec.type", "spec.externalName"))
	if outcome.Reason == finding.SelectorMatchesNoPods {
		why = cmp.Or(why, service.Source.UnknownIn(manifest.ServiceSelector))
	}
	return cmp.Or(why, u.whyOfWorkloads(outcome, service))
}

func (u unknownValues) whyOfMissingService(outcome *trace.Outcome) string {
	wanted := outcome.Ref.Service
	variable := manifest.Variable(wanted.Name)
	candidates := u.services
	if manifest.Variable(wanted.Namespace) != "" {
		candidates = u.files.Services
		// In a cluster, the Service may be in whichever namespace that is.
		variable = cmp.Or(variable, text.If(!u.view.Offline(), manifest.Variable(wanted.Namespace)))
	}
	for _, service := range candidates {
		if manifest.CouldBeSame(service.NamespacedName, wanted) {
			variable = cmp.Or(variable, manifest.Variable(wanted.Namespace), manifest.Variable(service.String()))
		}
	}
	return text.If(variable != "", text.Printable("The Service's name or namespace has the unexpanded variable "+text.Clip(variable)+"."))
}

func (u unknownValues) whyOfWorkloads(outcome *trace.Outcome, service *state.Service) string {
	var fields []string
	switch {
	case outcome.Reason == finding.SelectorMatchesNoPods:
		fields = []string{manifest.PodLabels}
	case outcome.Reason == finding.TargetPortNotFound:
		fields = []string{manifest.PodPorts}
	case outcome.Verdict == finding.Healthy:
		fields = []string{manifest.WorkloadReplicas}
	}
	for _, workload := range u.workloads {
		sameNamespace := manifest.CouldExpandTo(workload.Namespace, outcome.Ref.Service.Namespace)
		why := workload.Object.Source.UnknownIn(fields...)
		if why != "" && sameNamespace && couldSelect(service.Selector, workload.Object.PodLabels) {
			return why
		}
	}
	return ""
}

func couldSelect(selector, podLabels labels.Set) bool {
	for key, value := range selector {
		if !manifest.CouldExpandTo(podLabels[key], value) {
			return false
		}
	}
	return len(selector) > 0
}
