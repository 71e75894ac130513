package manifest

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/internal/yamldoc"
)

// Creator is an object that may create Services at run time: a custom resource, a HelmRelease or an Argo CD Application.
type Creator struct {
	Kind, Name string
	// Namespace is where the Services would be. It is empty if the files do not say.
	Namespace string
	// Path is the folder in a repository that the object deploys, if it names one.
	Path string

	// names are what the Services would be named after, and prefixes how the names start that a known operator gives.
	names, prefixes []string
}

// operatorPrefixes lists the Services that known operators do not name after the custom resource or the chart.
var operatorPrefixes = map[string][]string{
	"Prometheus":            {"prometheus-operated"},
	"Alertmanager":          {"alertmanager-operated"},
	"ThanosRuler":           {"thanos-ruler-operated"},
	"CephCluster":           {"rook-ceph-"},
	"IstioOperator":         {"istiod", "istio-"},
	"KnativeServing":        {"kourier", "activator-service"},
	"Kiali":                 {"kiali"},
	"FluxInstance":          {"webhook-receiver"},
	"flux-instance":         {"webhook-receiver"},
	"Tenant":                {"minio"},
	"kube-prometheus-stack": {"prometheus-operated", "alertmanager-operated"},
	"cilium":                {"hubble-"},
}

// neverCreate lists the API groups and kinds that often have a Service's name and never create one.
var neverCreate = []string{
	"cert-manager.io", "external-secrets.io", "networking.istio.io", "security.istio.io", "telemetry.istio.io", "traefik.io",
	"traefik.containo.us", "cilium.io", "projectcalico.org", "crd.projectcalico.org", "keda.sh", "kyverno.io", "cloud.google.com",
	"networking.gke.io", "elbv2.k8s.aws", "configuration.konghq.com", "projectcontour.io", "gateway.envoyproxy.io", "route.openshift.io",
	"image.openshift.io", "build.openshift.io", "source.toolkit.fluxcd.io", "image.toolkit.fluxcd.io", "notification.toolkit.fluxcd.io",
	"policy.linkerd.io", "linkerd.io", "backstage.io", "secrets-store.csi.x-k8s.io", "secrets.hashicorp.com", "volsync.backube",
	"ServiceMonitor", "PodMonitor", "PrometheusRule", "Probe", "ScrapeConfig", "AlertmanagerConfig", "VMServiceScrape", "VMPodScrape",
	"VMRule", "GrafanaDashboard", "GrafanaDatasource", "AppProject", "AnalysisTemplate", "KafkaTopic", "KafkaUser",
}

// creators returns what an object of a kind that plumb does not read may create.
func creators(o object, kind schema.GroupKind) []Creator {
	builtIn := !strings.Contains(kind.Group, ".") || strings.HasSuffix(kind.Group, ".k8s.io")
	if builtIn || o.Name == "" || slices.Contains(neverCreate, kind.Group) || slices.Contains(neverCreate, kind.Kind) {
		return nil
	}
	c := Creator{Kind: strings.Clone(o.kind), Name: o.Name, names: []string{o.Name}, prefixes: operatorPrefixes[o.kind]}
	if !o.guessedNamespace {
		c.Namespace = o.Namespace
	}
	spec := o.Get("spec")
	switch kind.String() {
	case "HelmRelease.helm.toolkit.fluxcd.io", "HelmChart.helm.cattle.io", "Kustomization.kustomize.toolkit.fluxcd.io":
		chart := cmp.Or(textAt(spec, "chart", "spec", "chart"), textAt(spec, "chart"), textAt(spec, "chartRef", "name"))
		c.Namespace, c.Path = cmp.Or(textAt(spec, "targetNamespace"), c.Namespace), textAt(spec, "path")
		c.addRelease(chart, textAt(spec, "releaseName"), spec.Get("values"))
	case "Application.argoproj.io":
		return c.applications(spec)
	case "ApplicationSet.argoproj.io":
		return c.applications(spec.Get("template").Get("spec"))
	default:
		c.names = append(c.names, textAt(spec, "service", "name"), textAt(spec, "targetRef", "name"))
	}
	return []Creator{c}
}

// ChartCreator stands for a chart that plumb could not render. The release's name and the namespace may be empty.
func ChartCreator(chart, release, namespace string) Creator {
	c := Creator{Kind: "Chart", Name: chart, Namespace: namespace}
	c.addRelease(chart, release, yamldoc.Value{})
	return c
}

// KustomizationCreator stands for a kustomization that plumb could not build, by the name of its folder.
func KustomizationCreator(name, namespace string) Creator {
	return Creator{Kind: "Kustomization", Name: name, Namespace: namespace, names: []string{name}}
}

// applications returns a creator for each source of an Argo CD Application.
func (c Creator) applications(spec yamldoc.Value) (all []Creator) {
	c.Namespace = textAt(spec, "destination", "namespace")
	if strings.Contains(c.Namespace, "{{") {
		c.Namespace = ""
	}
	sources := []yamldoc.Value{spec.Get("source")}
	for _, source := range spec.Get("sources").Items() {
		sources = append(sources, source)
	}
	for _, source := range slices.DeleteFunc(sources, func(source yamldoc.Value) bool { return !source.Exists() }) {
		one := c
		one.Path = textAt(source, "path")
		one.addRelease(cmp.Or(textAt(source, "chart"), one.Path), textAt(source, "helm", "releaseName"), source.Get("helm").Get("valuesObject"))
		all = append(all, one)
	}
	return all
}

// addRelease adds the names that Helm charts usually give their Services.
func (c *Creator) addRelease(chart, release string, values yamldoc.Value) {
	chart = path.Base(chart)
	c.names = slices.Concat(c.names, []string{chart, release, textAt(values, "fullnameOverride"), textAt(values, "nameOverride")})
	c.prefixes = slices.Concat(c.prefixes, operatorPrefixes[chart])
	// The chart argo-cd makes argocd-server, and rook-ceph-cluster makes rook-ceph-mgr.
	if words := strings.Split(chart, "-"); len(words) > 1 {
		c.prefixes = append(c.prefixes, words[0]+words[1]+"-", words[0]+"-"+words[1]+"-")
	}
}

func textAt(value yamldoc.Value, keys ...string) string {
	for _, key := range keys {
		value = value.Get(key)
	}
	return strings.Clone(value.Text())
}

// MayCreate reports whether something links the creator to a Service. An empty namespace stands for any.
func (c Creator) MayCreate(service types.NamespacedName) bool {
	if c.Namespace != "" && service.Namespace != "" && !CouldExpandTo(c.Namespace, service.Namespace) {
		return false
	}
	namedAfter := func(name string) bool { return name != "" && strings.Contains("-"+service.Name+"-", "-"+name+"-") }
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(service.Name, prefix) }
	return slices.ContainsFunc(c.names, namedAfter) || slices.ContainsFunc(c.prefixes, hasPrefix)
}
