package state

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/kubeplumb/plumb/internal/resource"
	"github.com/kubeplumb/plumb/internal/text"
)

// unreadContainerFields are args, env and volumeMounts.
var unreadContainerFields = resource.Fields{4: nil, 7: nil, 9: nil}

// Pods is the Pod kind.
var Pods = &resource.Type{
	GroupVersionResource: corev1.SchemeGroupVersion.WithResource("pods"),
	Kind:                 "Pod",
	Namespaced:           true,
	New:                  func() resource.Object { return &corev1.Pod{} },
	// In spec: projected volumes, containers and initContainers.
	Skip: resource.Fields{2: {1: {2: {26: nil}}, 2: unreadContainerFields, 20: unreadContainerFields}},
}

// Pod is what the trace reads of a pod.
type Pod struct {
	Name   string
	Labels labels.Set
	// Owner is the workload as kubectl names it, "deployment/api", or empty.
	Owner string
	// ControllerKind is the kind of the object that controls the pod directly, such as Job or ReplicaSet, or empty.
	ControllerKind string
	Ready          bool
	Node           string
	// HostNetwork is set for a pod that shares its node's addresses. NetworkPolicies do not apply to it.
	HostNetwork bool
	// Addresses is empty for a pod that has none yet, or is only predicted.
	Addresses []string
	// Inactive is set for a pod that is terminating or has finished.
	Inactive bool
	// StopsBy is the deletionTimestamp of a terminating pod that has not finished, and nil for any other.
	StopsBy *time.Time
	// Down is set when a container is known not to be running.
	Down bool
	// NotReady says why the pod is not ready. It is empty for a ready pod.
	NotReady NotReady
	// Ports are the TCP ports of containers and sidecars.
	Ports []corev1.ContainerPort
	// UDPPorts are kept apart, since only a UDPRoute can use them.
	UDPPorts []corev1.ContainerPort
	// ReadinessPorts are the ports that readiness probes test.
	ReadinessPorts []int32
	// Secrets are those that the pod mounts. Lists leave projected volumes undecoded, so only a predicted pod is sure to have all.
	Secrets []string
	// MeshSidecar is the name of a service mesh's proxy container, or empty.
	MeshSidecar string
}

// NotReady is the first step of its start-up that a pod has not passed.
type NotReady struct {
	Step Step
	// Gate is set where Step is ReadinessGate.
	Gate corev1.PodConditionType
	// SchedulerMessage is set where Step is Scheduling.
	SchedulerMessage string
	// Creating is the pod's UID while the kubelet prepares its volumes and network. Only events say what holds that up.
	Creating types.UID
	// Message is for people, such as "CrashLoopBackOff in container api".
	Message string
}

// Step is a step of a pod's start-up.
type Step int

// The steps that callers tell apart.
const (
	OtherStep Step = iota
	Scheduling
	ContainerStart
	ReadinessGate
)

// ActivePods returns the pods that are neither terminating nor finished.
func ActivePods(pods []*Pod) []*Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(pod *Pod) bool { return pod.Inactive })
}

// NewPod keeps what the trace reads.
func NewPod(pod *corev1.Pod) *Pod {
	finished := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	kept := &Pod{
		Name:        pod.Name,
		Labels:      pod.Labels,
		Owner:       owner(pod),
		Node:        intern(pod.Spec.NodeName),
		HostNetwork: pod.Spec.HostNetwork,
		Inactive:    finished || pod.DeletionTimestamp != nil,
	}
	if controller := metav1.GetControllerOfNoCopy(pod); controller != nil {
		kept.ControllerKind = controller.Kind
	}
	if pod.DeletionTimestamp != nil && !finished {
		kept.StopsBy = new(pod.DeletionTimestamp.Time)
	}
	kept.Ready = !kept.Inactive && podCondition(pod, corev1.PodReady).Status == corev1.ConditionTrue
	if !kept.Ready {
		kept.NotReady = whyNotReady(pod)
		kept.Down = pod.Status.Phase != corev1.PodRunning || slices.ContainsFunc(pod.Status.ContainerStatuses, notRunning)
	}
	for _, address := range pod.Status.PodIPs {
		kept.Addresses = append(kept.Addresses, address.IP)
	}
	for _, volume := range pod.Spec.Volumes {
		if volume.Secret != nil {
			kept.Secrets = append(kept.Secrets, volume.Secret.SecretName)
		}
		for _, source := range ptr.Deref(volume.Projected, corev1.ProjectedVolumeSource{}).Sources {
			if source.Secret != nil {
				kept.Secrets = append(kept.Secrets, source.Secret.Name)
			}
		}
	}
	for i := range pod.Spec.Containers {
		kept.addContainer(&pod.Spec.Containers[i])
	}
	for i, container := range pod.Spec.InitContainers {
		if ptr.Deref(container.RestartPolicy, "") == corev1.ContainerRestartPolicyAlways {
			kept.addContainer(&pod.Spec.InitContainers[i])
		}
	}
	return kept
}

func notRunning(c corev1.ContainerStatus) bool {
	return c.State.Waiting != nil || c.State.Terminated != nil
}

func (p *Pod) addContainer(container *corev1.Container) {
	for _, port := range container.Ports {
		switch port.Protocol {
		case corev1.ProtocolTCP:
			p.Ports = append(p.Ports, port)
		case corev1.ProtocolUDP:
			p.UDPPorts = append(p.UDPPorts, port)
		}
	}
	if slices.Contains([]string{"istio-proxy", "linkerd-proxy", "kuma-sidecar", "consul-dataplane"}, container.Name) {
		p.MeshSidecar = container.Name
		return
	}
	var tested intstr.IntOrString
	switch probe := ptr.Deref(container.ReadinessProbe, corev1.Probe{}); {
	case probe.HTTPGet != nil:
		tested = probe.HTTPGet.Port
	case probe.TCPSocket != nil:
		tested = probe.TCPSocket.Port
	case probe.GRPC != nil:
		tested = intstr.FromInt32(probe.GRPC.Port)
	}
	if number, ok := p.PortNumber(tested); ok && number != 0 {
		p.ReadinessPorts = append(p.ReadinessPorts, number)
	}
}

// ForProtocol returns the pod with the ports of that protocol as its Ports.
func (p *Pod) ForProtocol(protocol corev1.Protocol) *Pod {
	if protocol != corev1.ProtocolUDP {
		return p
	}
	udp := *p
	udp.Ports = p.UDPPorts
	return &udp
}

// PortNumber resolves a targetPort. A number works whether or not a container declares it.
func (p *Pod) PortNumber(target intstr.IntOrString) (int32, bool) {
	if target.Type == intstr.Int {
		return target.IntVal, true
	}
	for _, port := range p.Ports {
		if port.Name == target.StrVal {
			return port.ContainerPort, true
		}
	}
	return 0, false
}

// owner names the Deployment, StatefulSet or DaemonSet of a pod. A ReplicaSet's name is its Deployment's with the pod's hash after it.
func owner(pod *corev1.Pod) string {
	switch controller := ptr.Deref(metav1.GetControllerOfNoCopy(pod), metav1.OwnerReference{}); controller.Kind {
	case "ReplicaSet":
		if deployment, ok := strings.CutSuffix(controller.Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]); ok {
			return "deployment/" + deployment
		}
	case "StatefulSet", "DaemonSet":
		return strings.ToLower(controller.Kind) + "/" + controller.Name
	}
	return ""
}

func podCondition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.PodCondition{}
}

// whyNotReady follows a pod's start-up to the first step that it has not passed.
func whyNotReady(pod *corev1.Pod) NotReady {
	status := &pod.Status
	scheduled := podCondition(pod, corev1.PodScheduled)
	switch {
	case pod.DeletionTimestamp != nil:
		return NotReady{Message: "terminating"}
	case status.Phase == corev1.PodFailed || status.Phase == corev1.PodSucceeded:
		return NotReady{Message: withDetail(cmp.Or(status.Reason, string(status.Phase)), status.Message)}
	case scheduled.Status == corev1.ConditionFalse:
		message := withDetail(cmp.Or(scheduled.Reason, "not scheduled"), scheduled.Message)
		return NotReady{Step: Scheduling, SchedulerMessage: scheduled.Message, Message: message}
	}
	containers := slices.Concat(status.InitContainerStatuses, status.ContainerStatuses)
	if len(containers) > 0 && !slices.ContainsFunc(containers, pastCreating) {
		return NotReady{Step: ContainerStart, Creating: pod.UID, Message: cmp.Or(containerProblem(&containers[0]), "PodInitializing")}
	}
	for _, container := range containers {
		if why := containerProblem(&container); why != "" {
			return NotReady{Step: ContainerStart, Message: why}
		}
	}
	for _, container := range status.ContainerStatuses {
		if !container.Ready && container.State.Running != nil {
			return NotReady{Message: "container " + container.Name + " is running and has not passed its readiness probe"}
		}
	}
	// The kubelet may report a failed mount before it reports any container.
	if len(containers) == 0 && status.Phase == corev1.PodPending && scheduled.Status == corev1.ConditionTrue {
		return NotReady{Creating: pod.UID, Message: string(status.Phase)}
	}
	if status.Phase != corev1.PodRunning {
		return NotReady{Message: string(cmp.Or(status.Phase, corev1.PodPending))}
	}
	for _, gate := range pod.Spec.ReadinessGates {
		if condition := podCondition(pod, gate.ConditionType); condition.Status != corev1.ConditionTrue {
			message := withDetail("held by the readiness gate "+string(gate.ConditionType), condition.Message)
			return NotReady{Step: ReadinessGate, Gate: gate.ConditionType, Message: message}
		}
	}
	ready := podCondition(pod, corev1.PodReady)
	return NotReady{Message: withDetail(cmp.Or(ready.Reason, "not ready"), ready.Message)}
}

// pastCreating reports whether the kubelet has got as far as trying to start a container.
func pastCreating(container corev1.ContainerStatus) bool {
	waiting := container.State.Waiting
	return waiting == nil || (waiting.Reason != "ContainerCreating" && waiting.Reason != "PodInitializing")
}

func containerProblem(container *corev1.ContainerStatus) string {
	in := " in container " + container.Name
	switch waiting, ended := container.State.Waiting, container.State.Terminated; {
	case ended != nil && ended.ExitCode != 0:
		return fmt.Sprintf("%s%s, exit code %d", ended.Reason, in, ended.ExitCode)
	case waiting == nil || waiting.Reason == "PodInitializing":
		return ""
	case container.LastTerminationState.Terminated != nil:
		last := container.LastTerminationState.Terminated
		return fmt.Sprintf("%s%s, after %s with exit code %d", waiting.Reason, in, cmp.Or(last.Reason, "ending"), last.ExitCode)
	default:
		return withDetail(waiting.Reason+in, waiting.Message)
	}
}

func withDetail(summary, detail string) string {
	if detail == "" {
		return summary
	}
	return summary + ": " + strings.TrimSuffix(text.Clip(detail), ".")
}
