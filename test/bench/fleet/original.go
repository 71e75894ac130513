package fleet

import (
	"context"
	"errors"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeplumb/plumb/internal/lab"
)

// The field managers of a real cluster.
const (
	helm              = "helm"
	kubelet           = "kubelet"
	controllerManager = "kube-controller-manager"
	ingressController = "ingress-controller"
)

const (
	instance     = "app.kubernetes.io/instance"
	templateHash = "7d9c5b6f48"
	ingressClass = "fleet"
)

func podName(i, replica int) string {
	return fmt.Sprintf("%s-%s-x7k2%d", Name(i), templateHash, replica)
}

func selector() labels.Set { return labels.Set{"app.kubernetes.io/name": "web", instance: Name(0)} }

// released is the metadata that a Helm chart gives its objects.
func released() metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: namespaceName(0), Name: Name(0),
		Labels: labels.Merge(selector(), labels.Set{
			partOf: "fleet", "app.kubernetes.io/managed-by": "Helm", "app.kubernetes.io/version": "1.16.0", "helm.sh/chart": "web-0.4.2",
		}),
		Annotations: map[string]string{"meta.helm.sh/release-name": Name(0), "meta.helm.sh/release-namespace": namespaceName(0)},
	}
}

type writer[T any] interface {
	Create(context.Context, T, metav1.CreateOptions) (T, error)
	UpdateStatus(context.Context, T, metav1.UpdateOptions) (T, error)
}

// create writes an object as one manager, and its status as another.
func create[T any](ctx context.Context, client writer[T], object T, creator, reporter string, setStatus func(T)) (T, error) {
	object, err := client.Create(ctx, object, metav1.CreateOptions{FieldManager: creator})
	if err != nil {
		return object, err
	}
	setStatus(object)
	return client.UpdateStatus(ctx, object, metav1.UpdateOptions{FieldManager: reporter})
}

// installOriginal installs app 0, and returns when the controllers have done their part.
func (f *Fleet) installOriginal(ctx context.Context) error {
	err := f.lab.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespaceName(0)}}, &networkingv1.IngressClass{
		ObjectMeta: metav1.ObjectMeta{Name: ingressClass}, Spec: networkingv1.IngressClassSpec{Controller: "example.com/ingress"},
	})
	if err != nil {
		return err
	}
	if err := errors.Join(f.createWorkload(ctx), f.createService(ctx), f.createIngress(ctx)); err != nil {
		return err
	}
	return settle(ctx, func(ctx context.Context) error { return f.slicesAgree(ctx, 1) })
}

func (f *Fleet) createService(ctx context.Context) error {
	service := &corev1.Service{ObjectMeta: released(), Spec: corev1.ServiceSpec{
		ClusterIP: f.clusterIPs[0], Selector: selector(),
		Ports: []corev1.ServicePort{{Name: "http", Port: 80, TargetPort: intstr.FromString("http")}},
	}}
	// In a user namespace kube-proxy cannot write rules for thousands of Services at once.
	service.Labels["service.kubernetes.io/service-proxy-name"] = "none"
	_, err := f.lab.Client.CoreV1().Services(service.Namespace).Create(ctx, service, metav1.CreateOptions{FieldManager: helm})
	return err
}

func (f *Fleet) createIngress(ctx context.Context) error {
	ingress := f.lab.NewApp(Name(0), lab.Ingress).Ingress
	status := ingress.Status
	ingress.ObjectMeta, ingress.Spec.IngressClassName = released(), new(ingressClass)
	_, err := create(ctx, f.lab.Client.NetworkingV1().Ingresses(ingress.Namespace), ingress, helm, ingressController,
		func(created *networkingv1.Ingress) { created.Status = status })
	return err
}

func (f *Fleet) createWorkload(ctx context.Context) error {
	apps, namespace := f.lab.Client.AppsV1(), namespaceName(0)
	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: released().Labels}, Spec: podSpec()}
	deployment, err := create(ctx, apps.Deployments(namespace), &appsv1.Deployment{
		ObjectMeta: released(),
		Spec:       appsv1.DeploymentSpec{Replicas: new(int32(Replicas)), Selector: metav1.SetAsLabelSelector(selector()), Template: template},
	}, helm, controllerManager, func(d *appsv1.Deployment) {
		d.Status = appsv1.DeploymentStatus{ObservedGeneration: 1, Replicas: Replicas, UpdatedReplicas: Replicas, ReadyReplicas: Replicas, AvailableReplicas: Replicas}
	})
	if err != nil {
		return err
	}

	template.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = templateHash
	ownedBy := func(owner metav1.Object, kind, name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{
			Name: name, Labels: template.Labels,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind(kind))},
		}
	}
	set, err := create(ctx, apps.ReplicaSets(namespace), &appsv1.ReplicaSet{
		ObjectMeta: ownedBy(deployment, "Deployment", Name(0)+"-"+templateHash),
		Spec:       appsv1.ReplicaSetSpec{Replicas: deployment.Spec.Replicas, Selector: deployment.Spec.Selector, Template: template},
	}, controllerManager, controllerManager, func(s *appsv1.ReplicaSet) {
		s.Status = appsv1.ReplicaSetStatus{ObservedGeneration: 1, Replicas: Replicas, ReadyReplicas: Replicas, AvailableReplicas: Replicas}
	})
	for replica := 0; replica < Replicas && err == nil; replica++ {
		pod := &corev1.Pod{ObjectMeta: ownedBy(set, "ReplicaSet", podName(0, replica)), Spec: scheduled(podSpec())}
		_, err = create(ctx, f.lab.Client.CoreV1().Pods(namespace), pod, controllerManager, kubelet, func(pod *corev1.Pod) { run(pod, podIP(0, replica)) })
	}
	return err
}

func podSpec() corev1.PodSpec {
	probe := &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/healthz", Port: intstr.FromString("http")}}}
	size := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("250m"), corev1.ResourceMemory: resource.MustParse("256Mi")}
	return corev1.PodSpec{Containers: []corev1.Container{{
		Name: "web", Image: "registry.example.com/" + Name(0) + ":1.16.0",
		Args:  []string{"serve", "--listen=:8080", "--metrics=:9090"},
		Ports: []corev1.ContainerPort{{Name: "http", ContainerPort: 8080}, {Name: "metrics", ContainerPort: 9090}},
		Env: []corev1.EnvVar{
			{Name: "LOG_LEVEL", Value: "info"},
			{Name: "DATABASE_HOST", Value: "postgres." + namespaceName(0) + ".svc"},
			{Name: "POD_NAME", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.name"}}},
		},
		Resources:      corev1.ResourceRequirements{Requests: size, Limits: size},
		ReadinessProbe: probe, LivenessProbe: probe,
		SecurityContext: &corev1.SecurityContext{RunAsNonRoot: new(true), ReadOnlyRootFilesystem: new(true), AllowPrivilegeEscalation: new(false)},
	}}}
}

// scheduled adds what the scheduler and the ServiceAccount admission plugin would.
func scheduled(spec corev1.PodSpec) corev1.PodSpec {
	const volume = "kube-api-access-5xq8z"
	spec.NodeName, spec.ServiceAccountName = lab.NodeName, "default"
	spec.Volumes = []corev1.Volume{{Name: volume, VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{
		{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Path: "token"}},
		{ConfigMap: &corev1.ConfigMapProjection{
			LocalObjectReference: corev1.LocalObjectReference{Name: "kube-root-ca.crt"}, Items: []corev1.KeyToPath{{Key: "ca.crt", Path: "ca.crt"}},
		}},
	}}}}}
	spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: volume, ReadOnly: true, MountPath: "/var/run/secrets/kubernetes.io/serviceaccount"}}
	return spec
}

// run gives a pod the status that a kubelet would.
func run(pod *corev1.Pod, ip string) {
	status := &pod.Status
	status.Phase, status.StartTime, status.HostIP = corev1.PodRunning, new(metav1.Now()), lab.NodeIP
	status.PodIP, status.PodIPs = ip, []corev1.PodIP{{IP: ip}}
	lab.MarkReady(pod, true)
	for _, passed := range []corev1.PodConditionType{corev1.PodInitialized, corev1.PodReadyToStartContainers} {
		status.Conditions = append(status.Conditions, corev1.PodCondition{Type: passed, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()})
	}
	digest := strings.Repeat("5f3a9c1e", 8)
	container := &status.ContainerStatuses[0]
	container.Started, container.ContainerID, container.ImageID = new(true), "containerd://"+digest, container.Image+"@sha256:"+digest
}
