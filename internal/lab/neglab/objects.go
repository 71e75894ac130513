package neglab

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/negspec"
)

// Exposed80 asks for NEGs for port 80.
const Exposed80 = `{"exposed_ports":{"80":{}}}`

// Service has the ports http, 80 to 8080, and https, 443 to 8443. kube-proxy leaves it alone.
func Service(namespace, name, annotation string) *corev1.Service {
	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: name, Labels: map[string]string{"service.kubernetes.io/service-proxy-name": "none"},
		},
		Spec: corev1.ServiceSpec{Selector: map[string]string{"app": name}, Ports: []corev1.ServicePort{
			{Name: "http", Port: 80, TargetPort: intstr.FromInt32(8080), Protocol: corev1.ProtocolTCP},
			{Name: "https", Port: 443, TargetPort: intstr.FromInt32(8443), Protocol: corev1.ProtocolTCP},
		}},
	}
	if annotation != "" {
		service.Annotations = map[string]string{negspec.Annotation: annotation}
	}
	return service
}

// Pod is a ready pod of a Service, on a zone's first VM. No server runs in it.
func Pod(service *corev1.Service, zone string) *corev1.Pod {
	ip := NewIP(zone)
	name := fmt.Sprint(service.Name, "-", addresses.Add(1))
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: service.Namespace, Name: name, Labels: service.Spec.Selector},
		Spec:       corev1.PodSpec{NodeName: VM(zone), Containers: []corev1.Container{{Name: "app", Image: "app"}}},
		Status:     corev1.PodStatus{Phase: corev1.PodRunning, PodIP: ip, PodIPs: []corev1.PodIP{{IP: ip}}},
	}
	lab.MarkReady(pod, true)
	return pod
}

// Gated gives a pod the gate. Its containers are ready, and the pod is not.
func Gated(pod *corev1.Pod) *corev1.Pod {
	pod.Spec.ReadinessGates = []corev1.PodReadinessGate{{ConditionType: negspec.Gate}}
	for i, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady {
			pod.Status.Conditions[i].Status, pod.Status.Conditions[i].Reason = corev1.ConditionFalse, "ReadinessGatesNotReady"
		}
	}
	return pod
}

// ZoneOf returns the zone of a pod's VM.
func ZoneOf(pod *corev1.Pod) string {
	return "us-central1-" + strings.TrimPrefix(pod.Spec.NodeName, "vm-")[:1]
}

// Endpoint is a pod in a NEG.
func Endpoint(pod *corev1.Pod, port int32) plan.Endpoint {
	return plan.Endpoint{Instance: pod.Spec.NodeName, IP: pod.Status.PodIP, Port: port}
}

// Ingress has no class, and a port of the Service, by name or number, as its default backend.
func Ingress(name string, service *corev1.Service, port intstr.IntOrString) *networkingv1.Ingress {
	return &networkingv1.Ingress{
		ObjectMeta: metav1.ObjectMeta{Namespace: service.Namespace, Name: name},
		Spec: networkingv1.IngressSpec{DefaultBackend: &networkingv1.IngressBackend{Service: &networkingv1.IngressServiceBackend{
			Name: service.Name, Port: networkingv1.ServiceBackendPort{Name: port.StrVal, Number: port.IntVal},
		}}},
	}
}

// Annotate sets one annotation, or removes it if the value is empty.
func (e *Env) Annotate(ctx context.Context, object lab.Object, key, value string) error {
	annotations := map[string]*string{key: nil}
	if value != "" {
		annotations[key] = &value
	}
	return e.Patch(ctx, object, map[string]map[string]map[string]*string{"metadata": {"annotations": annotations}})
}

// Terminate begins a pod's graceful deletion, which lasts until Delete.
func (e *Env) Terminate(ctx context.Context, pod *corev1.Pod) error {
	return e.Client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{})
}

// Gate returns the condition of a pod's gate.
func (e *Env) Gate(ctx context.Context, pod *corev1.Pod) (corev1.PodCondition, error) {
	live, err := e.Client.CoreV1().Pods(pod.Namespace).Get(ctx, pod.Name, metav1.GetOptions{})
	if err != nil {
		return corev1.PodCondition{}, err
	}
	return negspec.GateCondition(live), nil
}
