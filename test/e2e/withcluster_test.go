package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/lab"
)

func manifestOf(t *testing.T, objects ...runtime.Object) string {
	t.Helper()
	var content []byte
	for _, object := range objects {
		object = object.DeepCopyObject()
		kinds, _, err := scheme.Scheme.ObjectKinds(object)
		must(t, err)
		object.GetObjectKind().SetGroupVersionKind(kinds[0])
		document, err := json.Marshal(object)
		must(t, err)
		content = append(append(content, document...), '\n')
	}
	path := filepath.Join(t.TempDir(), "release.json")
	must(t, os.WriteFile(path, content, 0o600))
	return path
}

func TestFilesOverACluster(t *testing.T) {
	site, crashing := cluster.NewApp("overlay", lab.Ingress), cluster.NewApp("overlay-crashing", lab.Ingress)
	gone := cluster.NewApp("overlay-gone", lab.Ingress)
	lab.MarkReady(crashing.Replicas[0].Pod, false)
	deployments := map[*lab.App]runtime.Object{}
	for _, app := range []*lab.App{site, crashing} {
		deployment := deploymentOf(app, 1)
		deployment.Spec.Template.Spec.Containers[0].Ports = app.Replicas[0].Pod.Spec.Containers[0].Ports
		app.Extra, deployments[app] = append(app.Extra, deployment), deployment
	}
	missing := gone.Service
	gone.Service = nil
	installApps(t, site, crashing, gone)
	confirmWorking(t, site)

	reselected, moved := site.Service.DeepCopy(), site.Service.DeepCopy()
	reselected.Spec.Selector = map[string]string{"app": "something-else"}
	moved.Spec.Ports[0].Port = 8000
	relabelled := deploymentOf(site, 1)
	relabelled.Spec.Template.Labels = map[string]string{"name": site.Name}

	for name, c := range map[string]struct {
		files   []runtime.Object
		app     *lab.App
		verdict finding.Verdict
		reason  finding.Reason
		change  finding.Change
	}{
		"the same again":     {[]runtime.Object{site.Ingress, site.Service, deployments[site]}, site, finding.Healthy, "", ""},
		"only the Ingress":   {[]runtime.Object{site.Ingress}, site, finding.Healthy, "", ""},
		"a port moves":       {[]runtime.Object{moved}, site, finding.Broken, finding.ServicePortNotFound, finding.Introduced},
		"a selector changes": {[]runtime.Object{reselected}, site, finding.Broken, finding.SelectorMatchesNoPods, finding.Introduced},
		"pods' labels move":  {[]runtime.Object{relabelled}, site, finding.Broken, finding.SelectorMatchesNoPods, finding.Introduced},
		"a crash goes on":    {[]runtime.Object{crashing.Ingress, crashing.Service, deployments[crashing]}, crashing, finding.Broken, finding.PodsNotReady, finding.Unchanged},
		"a neighbour's fault": {
			[]runtime.Object{&corev1.Service{ObjectMeta: gone.Meta("unrelated")}}, gone, finding.Broken, finding.ServiceNotFound, finding.Unchanged,
		},
		"the Service comes": {[]runtime.Object{missing}, gone, finding.Healthy, "", finding.Fixed},
	} {
		t.Run(name, func(t *testing.T) {
			exit := 0
			if c.change == finding.Introduced {
				exit = 1
			}
			file := manifestOf(t, c.files...)
			report := plumb(t, "check", "-f", file, "--with-cluster", "-o", "json").ExpectExit(t, exit).Report(t)
			got := expectResult(t, report, c.app, c.verdict, c.reason, finding.Objects)
			if got.Change != c.change || len(report.Results) != 1 || exit == 1 && got.File != file {
				t.Errorf("want only one result, %q, got %+v", c.change, report.Results)
			}
		})
	}

	t.Run("a crash goes on under a kind that plumb does not list", func(t *testing.T) {
		rollout := flowManifest("argoproj.io/v1alpha1", "Rollout", crashing.Name+"/web", "spec: {selector: {matchLabels: {app: "+crashing.Name+"}}, "+
			"template: {metadata: {labels: {app: "+crashing.Name+", version: next}}, spec: {containers: [{name: web}]}}}")
		report := plumb(t, "check", "-f", writeManifests(t, rollout), "--with-cluster", "-o", "json").ExpectExit(t, 0).Report(t)
		expectResult(t, report, crashing, finding.Broken, finding.PodsNotReady, finding.Objects)
	})

	// The cluster is the oracle for a prediction.
	must(t, cluster.Patch(t.Context(), site.Service, map[string]corev1.ServiceSpec{"spec": moved.Spec}))
	if site.Call(t.Context()) == nil {
		t.Error("the Ingress's backend still answers on the port that moved")
	}
	must(t, gone.Create(t.Context(), missing))
	confirmWorking(t, gone)
}

func TestAJobsPodDoesNotPassForThatOfANewRollout(t *testing.T) {
	for name, phase := range map[string]corev1.PodPhase{"finished": corev1.PodSucceeded, "running": corev1.PodRunning} {
		t.Run(name, func(t *testing.T) {
			app := cluster.NewApp("job-"+name, lab.Ingress)
			job := &batchv1.Job{ObjectMeta: app.Meta("migrate"), Spec: batchv1.JobSpec{Template: *deploymentOf(app, 1).Spec.Template.DeepCopy()}}
			job.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
			removeAfter(t, app)
			must(t, app.Create(t.Context(), job))
			must(t, cluster.Get(t.Context(), job))
			replica := app.Replicas[0]
			replica.Pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(job, batchv1.SchemeGroupVersion.WithKind("Job"))}
			lab.MarkReady(replica.Pod, false)
			must(t, app.Install(t.Context()))
			must(t, setStatus(t.Context(), replica.Pod, corev1.PodStatus{Phase: phase}))
			confirmFailing(t, app, "no endpoints available")

			rollout := flowManifest("argoproj.io/v1alpha1", "Rollout", app.Name+"/web", "spec: {selector: {matchLabels: {app: "+app.Name+"}}, "+
				"template: {metadata: {labels: {app: "+app.Name+"}}, spec: {containers: [{name: web}]}}}")
			report := plumb(t, "check", "-f", writeManifests(t, rollout), "--with-cluster", "-o", "json").ExpectExit(t, 0).Report(t)
			if got := expectResult(t, report, app, finding.Healthy, "", finding.Objects); got.Change != finding.Fixed {
				t.Errorf("want the Rollout's own pods to fix the Service, got %s", describe(got))
			}
		})
	}
}
