package ingress

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/internal/kinds/traefik"
	"github.com/kubeplumb/plumb/internal/trace"
)

// otherCertificate returns a Secret that the controller serves for a host when the Ingress's own is missing.
// It counts only a certificate that plumb has read and found in order.
func otherCertificate(p *trace.Pass, controller identified, host string) (types.NamespacedName, bool) {
	if controller.otherSecrets == nil {
		return types.NamespacedName{}, false
	}
	for _, name := range controller.otherSecrets(p, host) {
		if name.Name == "" {
			continue
		}
		secret, _ := p.State.Secret(name)
		if secret != nil && !trace.CheckSecret(secret, name, []string{host}, p.Now).StopsRequests() {
			return name, true
		}
	}
	return types.NamespacedName{}, false
}

// traefikSecrets are those of its store, and of other Ingresses, since Traefik picks among all that it has by the host.
func traefikSecrets(p *trace.Pass, host string) []types.NamespacedName {
	return append(traefik.DefaultSecrets(p.State), secretsListing(p, host)...)
}

// nginxSecrets are those that the pods of ingress-nginx have as their default certificate.
func nginxSecrets(p *trace.Pass, _ string) (names []types.NamespacedName) {
	const selector = "app.kubernetes.io/name in (ingress-nginx,rke2-ingress-nginx)"
	for _, name := range p.State.OnePodOfEachWorkload(selector) {
		pod := p.State.PodTemplate("Pod", name)
		if pod == nil {
			continue
		}
		for _, container := range pod.Spec.Containers {
			value := strings.ReplaceAll(flagValue(container, "--default-ssl-certificate"), "$(POD_NAMESPACE)", name.Namespace)
			if namespace, secret, found := strings.Cut(value, "/"); found && namespace != "" && secret != "" {
				names = append(names, types.NamespacedName{Namespace: namespace, Name: secret})
			}
		}
	}
	return names
}

func flagValue(container corev1.Container, flag string) string {
	args := slices.Concat(container.Command, container.Args)
	for i, arg := range args {
		if value, found := strings.CutPrefix(arg, flag+"="); found {
			return value
		}
		if arg == flag && i+1 < len(args) {
			return args[i+1]
		}
	}
	return ""
}
