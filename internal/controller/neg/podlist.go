package neg

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/singleflight"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// podLister lists a namespace's running pods from the API server, not from a cache.
// Callers that ask at the same time share a request, as when a whole namespace is deleted.
type podLister struct {
	kube     kubernetes.Interface
	requests singleflight.Group
}

type podList struct {
	started time.Time
	pods    []*corev1.Pod
}

// running returns a list that was started after the call.
func (l *podLister) running(ctx context.Context, namespace string) ([]*corev1.Pod, error) {
	asked := time.Now()
	for {
		shared, err, _ := l.requests.Do(namespace, func() (any, error) { return l.list(ctx, namespace) })
		if err != nil {
			return nil, fmt.Errorf("listing the pods of namespace %s: %w", namespace, err)
		}
		if list := shared.(podList); !list.started.Before(asked) {
			return list.pods, nil
		}
	}
}

func (l *podLister) list(ctx context.Context, namespace string) (podList, error) {
	ctx, cancel := context.WithTimeout(ctx, apiTimeout)
	defer cancel()
	list := podList{started: time.Now()}
	response, err := l.kube.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{FieldSelector: "status.phase=Running"})
	if err != nil {
		return podList{}, err
	}
	for i := range response.Items {
		list.pods = append(list.pods, &response.Items[i])
	}
	return list, nil
}
