package refs

import (
	"cmp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Origin is what an object's annotations and owners say of who installed it. Its labels may say more.
type Origin struct {
	Release, ReleaseNamespace string
	OwnerKind, OwnerName      string
	ArgoApplication           string
}

// originOf is nil for an object that says nothing.
func originOf(object metav1.Object) *Origin {
	annotations := object.GetAnnotations()
	origin := Origin{Release: annotations["meta.helm.sh/release-name"], ReleaseNamespace: annotations["meta.helm.sh/release-namespace"]}
	origin.ArgoApplication, _, _ = strings.Cut(annotations["argocd.argoproj.io/tracking-id"], ":")
	if owners := object.GetOwnerReferences(); len(owners) > 0 {
		owner := cmp.Or(metav1.GetControllerOfNoCopy(object), &owners[0])
		origin.OwnerKind, origin.OwnerName = owner.Kind, owner.Name
	}
	if origin == (Origin{}) {
		return nil
	}
	return new(origin)
}

// InstanceLabel names the release that an object belongs to.
const InstanceLabel = "app.kubernetes.io/instance"

// Release is the name of the Helm release that installed the referrer, or empty.
func (r *Referrer) Release() string {
	switch {
	case r.Origin != nil && r.Origin.Release != "":
		return r.Origin.Release
	case r.Labels["app.kubernetes.io/managed-by"] == "Helm" || r.Labels["heritage"] == "Helm":
		return cmp.Or(r.Labels[InstanceLabel], r.Labels["release"])
	}
	return ""
}

// Installers names whatever the referrer says that it came from: "Helm release policy in namespace security".
func (r *Referrer) Installers() (names []string) {
	add := func(what, name, namespace string) {
		if name != "" && namespace != "" {
			name += " in namespace " + namespace
		}
		if name != "" {
			names = append(names, strings.TrimSpace(what+" "+name))
		}
	}
	origin := cmp.Or(r.Origin, &Origin{})
	add("Helm release", r.Release(), origin.ReleaseNamespace)
	add("its owner "+origin.OwnerKind, origin.OwnerName, "")
	add("the operator", r.Labels["olm.owner"], r.Labels["olm.owner.namespace"])
	add("Argo CD application", cmp.Or(origin.ArgoApplication, r.Labels["argocd.argoproj.io/instance"]), "")
	add("Flux Kustomization", r.Labels["kustomize.toolkit.fluxcd.io/name"], r.Labels["kustomize.toolkit.fluxcd.io/namespace"])
	if len(names) > 0 {
		return names
	}
	// Operators that register their own webhooks mark them under a prefix of their own.
	manager := ""
	for key, value := range r.Labels {
		if strings.HasSuffix(key, "/managed-by") {
			manager = max(manager, value)
		}
	}
	add("", cmp.Or(manager, r.Labels["app.kubernetes.io/part-of"], r.Labels[InstanceLabel]), "")
	return names
}
