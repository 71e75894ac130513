package sample

import (
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	quantity "k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeplumb/plumb/internal/resource"
)

// builtIns returns the targets that need no discovery, simplest first. Each template makes an object
// that is valid, and has the fields that the API server would default, since handlers rely on those.
func builtIns() []target {
	core, apps, batch := corev1.SchemeGroupVersion, appsv1.SchemeGroupVersion, batchv1.SchemeGroupVersion
	networking, rbac := networkingv1.SchemeGroupVersion, rbacv1.SchemeGroupVersion
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{"app": Name}}
	one := new(int32(1))
	pods := func() corev1.PodTemplateSpec { return podTemplate(corev1.RestartPolicyAlways) }
	builtIn := func(gv schema.GroupVersion, plural, kind string, template func() resource.Object) target {
		return target{
			resource: gv.WithResource(plural), kind: gv.WithKind(kind), template: template,
			namespaced: plural != "namespaces", stored: true,
		}
	}
	return []target{
		builtIn(core, "configmaps", "ConfigMap", func() resource.Object { return &corev1.ConfigMap{} }),
		builtIn(core, "pods", "Pod", func() resource.Object { return &corev1.Pod{Spec: pods().Spec} }),
		builtIn(apps, "deployments", "Deployment", func() resource.Object {
			return &appsv1.Deployment{Spec: appsv1.DeploymentSpec{Replicas: one, Selector: selector, Template: pods()}}
		}),
		builtIn(core, "services", "Service", func() resource.Object {
			return &corev1.Service{Spec: corev1.ServiceSpec{
				Type: corev1.ServiceTypeClusterIP, ClusterIP: corev1.ClusterIPNone, Selector: selector.MatchLabels,
				Ports: []corev1.ServicePort{{Name: "http", Port: 80, TargetPort: intstr.FromInt32(80), Protocol: corev1.ProtocolTCP}},
			}}
		}),
		builtIn(networking, "ingresses", "Ingress", func() resource.Object {
			service := &networkingv1.IngressServiceBackend{Name: Name, Port: networkingv1.ServiceBackendPort{Number: 80}}
			backend := networkingv1.IngressBackend{Service: service}
			paths := []networkingv1.HTTPIngressPath{{Path: "/", PathType: new(networkingv1.PathTypePrefix), Backend: backend}}
			return &networkingv1.Ingress{Spec: networkingv1.IngressSpec{Rules: []networkingv1.IngressRule{{
				Host:             Name + ".invalid",
				IngressRuleValue: networkingv1.IngressRuleValue{HTTP: &networkingv1.HTTPIngressRuleValue{Paths: paths}},
			}}}}
		}),
		builtIn(core, "serviceaccounts", "ServiceAccount", func() resource.Object { return &corev1.ServiceAccount{} }),
		builtIn(core, "secrets", "Secret", func() resource.Object { return &corev1.Secret{Type: corev1.SecretTypeOpaque} }),
		builtIn(core, "namespaces", "Namespace", func() resource.Object { return &corev1.Namespace{} }),
		builtIn(core, "persistentvolumeclaims", "PersistentVolumeClaim", func() resource.Object {
			return &corev1.PersistentVolumeClaim{Spec: corev1.PersistentVolumeClaimSpec{
				AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
				VolumeMode:  new(corev1.PersistentVolumeFilesystem),
				Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: quantity.MustParse("1Gi")}},
			}}
		}),
		builtIn(apps, "statefulsets", "StatefulSet", func() resource.Object {
			return &appsv1.StatefulSet{Spec: appsv1.StatefulSetSpec{Replicas: one, Selector: selector, ServiceName: Name, Template: pods()}}
		}),
		builtIn(apps, "daemonsets", "DaemonSet", func() resource.Object {
			return &appsv1.DaemonSet{Spec: appsv1.DaemonSetSpec{Selector: selector, Template: pods()}}
		}),
		builtIn(apps, "replicasets", "ReplicaSet", func() resource.Object {
			return &appsv1.ReplicaSet{Spec: appsv1.ReplicaSetSpec{Replicas: one, Selector: selector, Template: pods()}}
		}),
		builtIn(batch, "jobs", "Job", func() resource.Object { return &batchv1.Job{Spec: jobSpec()} }),
		builtIn(batch, "cronjobs", "CronJob", func() resource.Object {
			job := batchv1.JobTemplateSpec{Spec: jobSpec()}
			return &batchv1.CronJob{Spec: batchv1.CronJobSpec{Schedule: "@yearly", Suspend: new(true), JobTemplate: job}}
		}),
		builtIn(rbac, "rolebindings", "RoleBinding", func() resource.Object {
			return &rbacv1.RoleBinding{RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "view"}}
		}),
	}
}

func jobSpec() batchv1.JobSpec {
	one := new(int32(1))
	pods := podTemplate(corev1.RestartPolicyNever)
	return batchv1.JobSpec{Parallelism: one, Completions: one, BackoffLimit: one, Suspend: new(false), Template: pods}
}

// podTemplate is the pod of every made-up workload. It passes the restricted Pod Security level and a quota's demand
// for limits, since either could reject it before a validating webhook is called.
func podTemplate(restart corev1.RestartPolicy) corev1.PodTemplateSpec {
	size := corev1.ResourceList{corev1.ResourceCPU: quantity.MustParse("100m"), corev1.ResourceMemory: quantity.MustParse("128Mi")}
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": Name}},
		Spec: corev1.PodSpec{
			RestartPolicy:                 restart,
			DNSPolicy:                     corev1.DNSClusterFirst,
			SchedulerName:                 corev1.DefaultSchedulerName,
			ServiceAccountName:            "default",
			AutomountServiceAccountToken:  new(false),
			EnableServiceLinks:            new(true),
			TerminationGracePeriodSeconds: new(int64(corev1.DefaultTerminationGracePeriodSeconds)),
			SecurityContext: &corev1.PodSecurityContext{
				RunAsNonRoot:   new(true),
				SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			},
			Containers: []corev1.Container{{
				Name:            Name,
				Image:           Name + ".invalid/never-pulled:1",
				ImagePullPolicy: corev1.PullIfNotPresent,
				Resources:       corev1.ResourceRequirements{Requests: size, Limits: size},
				SecurityContext: &corev1.SecurityContext{
					AllowPrivilegeEscalation: new(false),
					Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
				},
			}},
		},
	}
}
