package kindtest

import (
	"cmp"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	"github.com/kubeplumb/plumb/internal/state"
)

// Backend is a document of kind Backend. It stands for a Service with its pods and EndpointSlice, and says what probes would find.
//
// The Service selects app=NAME. Its port 80 (http) leads to 8080, and 443 (https) to the container port named tls, 8443.
// The pods are NAME-0, NAME-1 and so on, and belong to the Deployment NAME, which the fixture may add.
type Backend struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Replicas has a word for each pod: ok, not-ready, terminating, or one of [replicaProbes] or [appProbes].
	Replicas []string `json:"replicas"`
	// Calls is one of [realCalls]. It defaults to none.
	Calls string `json:"calls"`
	// Through has one of [passages] for each replica of the controller, or one for all. It defaults to ok.
	Through []string `json:"through"`
	// Serves is the variant of [issue] that the controller shows.
	Serves string `json:"serves"`
	// Service changes fields of the Service.
	Service *corev1.Service `json:"service"`
}

func (f *fixture) addBackend(text []byte) error {
	b := &Backend{Namespace: Namespace}
	if err := yaml.UnmarshalStrict(text, b); err != nil {
		return err
	}
	// The second reading lays the document's fields over the usual Service.
	b.Service = b.usualService()
	if err := yaml.Unmarshal(text, b); err != nil {
		return err
	}
	if _, known := realCalls[cmp.Or(b.Calls, "none")]; !known {
		return fmt.Errorf("unknown calls %q", b.Calls)
	}
	for _, word := range b.Through {
		if _, known := passages[word]; !known {
			return fmt.Errorf("unknown through %q", word)
		}
	}
	f.backends[types.NamespacedName{Namespace: b.Namespace, Name: b.Name}] = b
	f.put(state.Services.GroupKind(), b.Service)

	slice := &discoveryv1.EndpointSlice{ObjectMeta: b.meta(b.Name), AddressType: discoveryv1.AddressTypeIPv4}
	slice.Labels = map[string]string{discoveryv1.LabelServiceName: b.Name, discoveryv1.LabelManagedBy: "endpointslice-controller.k8s.io"}
	slice.Ports = []discoveryv1.EndpointPort{{Name: new("http"), Port: new(int32(8080))}, {Name: new("https"), Port: new(int32(8443))}}
	for i, replica := range b.Replicas {
		_, ofWebhook := replicaProbes[replica]
		if _, ofApp := appProbes[replica]; !ofWebhook && !ofApp {
			return fmt.Errorf("unknown replica %q", replica)
		}
		pod := b.pod(i, replica)
		f.put(state.Pods.GroupKind(), pod)
		serving, terminating := replica != "not-ready", pod.DeletionTimestamp != nil
		slice.Endpoints = append(slice.Endpoints, discoveryv1.Endpoint{
			Addresses: []string{pod.Status.PodIP},
			TargetRef: &corev1.ObjectReference{Kind: "Pod", Name: pod.Name},
			Conditions: discoveryv1.EndpointConditions{
				Ready: new(b.Service.Spec.PublishNotReadyAddresses || (serving && !terminating)), Serving: &serving, Terminating: &terminating,
			},
		})
	}
	f.put(state.EndpointSlices.GroupKind(), slice)
	return nil
}

func (b *Backend) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: b.Namespace, Name: name}
}

func (b *Backend) usualService() *corev1.Service {
	return &corev1.Service{ObjectMeta: b.meta(b.Name), Spec: corev1.ServiceSpec{
		Selector:  map[string]string{"app": b.Name},
		ClusterIP: "10.96.0.10",
		Ports: []corev1.ServicePort{
			{Name: "http", Port: 80, Protocol: corev1.ProtocolTCP, TargetPort: intstr.FromInt32(8080)},
			{Name: "https", Port: 443, Protocol: corev1.ProtocolTCP, TargetPort: intstr.FromString("tls")},
		},
	}}
}

func (b *Backend) podName(i int) string { return fmt.Sprintf("%s-%d", b.Name, i) }

func (b *Backend) pod(i int, replica string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: b.meta(b.podName(i))}
	pod.Labels = map[string]string{"app": b.Name, "pod-template-hash": "1"}
	pod.OwnerReferences = []metav1.OwnerReference{{Kind: "ReplicaSet", Name: b.Name + "-1", Controller: new(true)}}
	pod.Spec.Containers = []corev1.Container{{Name: "app", Ports: []corev1.ContainerPort{
		{Name: "web", ContainerPort: 8080, Protocol: corev1.ProtocolTCP}, {Name: "tls", ContainerPort: 8443, Protocol: corev1.ProtocolTCP},
	}}}
	pod.Status.Phase, pod.Status.PodIP = corev1.PodRunning, fmt.Sprintf("10.244.0.%d", i+1)
	pod.Status.PodIPs = []corev1.PodIP{{IP: pod.Status.PodIP}}
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	switch replica {
	case "not-ready":
		crashing := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}
		pod.Status.Conditions, pod.Status.ContainerStatuses = nil, []corev1.ContainerStatus{{Name: "app", State: crashing}}
	case "terminating":
		pod.DeletionTimestamp = new(metav1.NewTime(time.Now().Add(time.Minute)))
	}
	return pod
}
