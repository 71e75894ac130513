package web

import (
	"context"
	"crypto/tls"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeplumb/plumb/internal/lab"
)

// meta is for an object that has its namespace's name.
func meta(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: name, Name: name} }

func labels(name string) map[string]string { return map[string]string{"app": name} }

func namespace(name string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

func newDeployment(name string, replicas int32, container corev1.Container) *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: meta(name), Spec: appsv1.DeploymentSpec{
		Replicas: &replicas,
		Selector: &metav1.LabelSelector{MatchLabels: labels(name)},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels(name)},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{container}},
		},
	}}
}

func newService(name string, ports ...corev1.ServicePort) *corev1.Service {
	return &corev1.Service{ObjectMeta: meta(name), Spec: corev1.ServiceSpec{Selector: labels(name), Ports: ports}}
}

// readinessProbe passes soon, and does not fail on a busy machine.
func readinessProbe(path string, port int32) *corev1.Probe {
	return &corev1.Probe{
		ProbeHandler:  corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: path, Port: intstr.FromInt32(port)}},
		PeriodSeconds: 1, TimeoutSeconds: 10,
	}
}

func fieldVariable(name, field string) corev1.EnvVar {
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: field}}}
}

// TLSSecret returns a Secret that holds a certificate and its key.
func TLSSecret(namespace, name string, certificate *tls.Certificate) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Type:       corev1.SecretTypeTLS,
		Data:       map[string][]byte{corev1.TLSCertKey: lab.CertificatePEM(certificate), corev1.TLSPrivateKeyKey: lab.KeyPEM(certificate)},
	}
}

func scale(ctx context.Context, l *lab.Lab, deployment *appsv1.Deployment, replicas int32) error {
	if err := l.Patch(ctx, deployment, map[string]map[string]int32{"spec": {"replicas": replicas}}); err != nil {
		return err
	}
	return l.AwaitRollouts(ctx, deployment.Namespace)
}

// removeNamespace does not wait: the namespace controller takes five seconds or more.
func removeNamespace(ctx context.Context, l *lab.Lab, name string) error {
	err := l.Client.CoreV1().Namespaces().Delete(ctx, name, metav1.DeleteOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
