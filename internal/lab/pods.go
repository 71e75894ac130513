package lab

import (
	"context"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Pods returns the pods of a namespace that match a label selector, by name.
func (l *Lab) Pods(ctx context.Context, namespace, selector string) ([]corev1.Pod, error) {
	list, err := l.Client.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

// Log returns what the container of a pod on the real node has written.
func (l *Lab) Log(ctx context.Context, pod *corev1.Pod) (string, error) {
	log, err := answer(l.Client.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, &corev1.PodLogOptions{}).Do(ctx))
	return string(log), err
}

// AwaitRollouts returns when a namespace of the real node has the pods that its Deployments
// want, all ready, and no others. Its error describes the pods.
func (l *Lab) AwaitRollouts(ctx context.Context, namespace string) error {
	err := Eventually(ctx, func(ctx context.Context) error { return l.checkRollouts(ctx, namespace) })
	if err != nil {
		return fmt.Errorf("%w\n%s", err, l.DescribePods(ctx, namespace))
	}
	return nil
}

func (l *Lab) checkRollouts(ctx context.Context, namespace string) error {
	deployments, err := l.Client.AppsV1().Deployments(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	wanted := 0
	for _, d := range deployments.Items {
		if !rolledOut(d) {
			return fmt.Errorf("deployment %s/%s has the status %+v", namespace, d.Name, d.Status)
		}
		wanted += int(*d.Spec.Replicas)
	}
	pods, err := l.Pods(ctx, namespace, "")
	if err == nil && len(pods) != wanted {
		return fmt.Errorf("namespace %s has %d pods, not %d", namespace, len(pods), wanted)
	}
	return err
}

func rolledOut(d appsv1.Deployment) bool {
	wanted := *d.Spec.Replicas
	return d.Status.ObservedGeneration == d.Generation && d.Status.UpdatedReplicas == wanted && d.Status.ReadyReplicas == wanted
}

// DescribePods returns the warnings of a namespace and the ends of its pods' logs, for the message of a failure.
func (l *Lab) DescribePods(ctx context.Context, namespace string) string {
	const longestLog = 1500
	events, err := l.Client.CoreV1().Events(namespace).List(ctx, metav1.ListOptions{FieldSelector: "type=" + corev1.EventTypeWarning})
	if err != nil {
		return err.Error()
	}
	pods, err := l.Pods(ctx, namespace, "")
	if err != nil {
		return err.Error()
	}
	var text strings.Builder
	for _, event := range events.Items {
		fmt.Fprintf(&text, "%s: %s: %s\n", event.InvolvedObject.Name, event.Reason, event.Message)
	}
	for _, pod := range pods {
		log, err := l.Log(ctx, &pod)
		if err != nil {
			log = err.Error()
		}
		fmt.Fprintf(&text, "pod %s is %s, and its log ends:\n%s\n", pod.Name, pod.Status.Phase, log[max(0, len(log)-longestLog):])
	}
	return text.String()
}
