package manifest

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeplumb/plumb/internal/state"
)

func applyServiceDefaults(service *corev1.Service) {
	for i := range service.Spec.Ports {
		port := &service.Spec.Ports[i]
		port.Protocol = cmp.Or(port.Protocol, corev1.ProtocolTCP)
		if port.TargetPort.IntVal == 0 && port.TargetPort.StrVal == "" {
			port.TargetPort = intstr.FromInt32(port.Port)
		}
	}
}

func applyPodDefaults(spec *corev1.PodSpec) {
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for _, container := range containers {
			for i := range container.Ports {
				container.Ports[i].Protocol = cmp.Or(container.Ports[i].Protocol, corev1.ProtocolTCP)
			}
		}
	}
}

// applySecretDefaults also drops whatever is not a certificate or its key.
func applySecretDefaults(secret *corev1.Secret) {
	data := map[string][]byte{}
	for _, key := range []string{corev1.TLSCertKey, corev1.TLSPrivateKeyKey} {
		data[key] = secret.Data[key]
		if secret.StringData[key] != "" {
			data[key] = []byte(secret.StringData[key])
		}
	}
	secret.Data, secret.StringData, secret.UID = data, nil, ""
}

// addEndpoints does the work of the controller that mirrors hand-written Endpoints to slices.
func addEndpoints(_ *batch, o object) error {
	type endpoints = corev1.Endpoints //nolint:staticcheck // Deprecated, and still in people's files.
	decoded, err := decode(o, func() *endpoints { return &endpoints{} })
	for i, subset := range decoded.Subsets {
		slice := &discoveryv1.EndpointSlice{ObjectMeta: metav1.ObjectMeta{
			Namespace: o.Namespace, Name: fmt.Sprintf("%s/%d", o.Name, i), Labels: map[string]string{discoveryv1.LabelServiceName: o.Name},
		}}
		for _, port := range subset.Ports {
			protocol := cmp.Or(port.Protocol, corev1.ProtocolTCP)
			slice.Ports = append(slice.Ports, discoveryv1.EndpointPort{Name: &port.Name, Port: &port.Port, Protocol: &protocol})
		}
		for _, address := range subset.Addresses {
			slice.Endpoints = append(slice.Endpoints, discoveryv1.Endpoint{Addresses: []string{address.IP}})
		}
		o.into.Others = append(o.into.Others, state.Other{Type: state.EndpointSlices, Object: slice})
	}
	return err
}
