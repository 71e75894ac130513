package web

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// controlPort is where a site's app takes the kubelet's probes and a test's orders.
const controlPort = 8081

// Request is one that a site's app got.
type Request struct {
	Method, Host, Path, Proto string
	// From is the sender's IP address: 127.0.0.1 for port-forward.
	From   string
	Header http.Header
	At     time.Time
	// Pod is the name of the pod that got it.
	Pod string
}

// Requests returns what the site's present pods have got, pod by pod. Readiness probes are not among them.
func (s *Site) Requests(ctx context.Context) ([]Request, error) {
	pods, err := s.Pods(ctx)
	if err != nil {
		return nil, err
	}
	var all []Request
	for _, pod := range pods {
		body, err := control(ctx, &pod, http.MethodGet, "/requests", nil)
		if err != nil {
			return nil, err
		}
		var requests []Request
		if err := json.Unmarshal([]byte(body), &requests); err != nil {
			return nil, err
		}
		for _, request := range requests {
			request.Pod = pod.Name
			all = append(all, request)
		}
	}
	return all, nil
}

// SetFlags replaces the flags of the app in one pod, and closes its open connections. No object changes.
func SetFlags(ctx context.Context, pod *corev1.Pod, flags ...string) error {
	body, err := json.Marshal(flags)
	if err != nil {
		return err
	}
	_, err = control(ctx, pod, http.MethodPut, "/flags", body)
	return err
}

func control(ctx context.Context, pod *corev1.Pod, method, path string, body []byte) (string, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+pod.Name+path, bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	answer, err := send(Visitor{IP: pod.Status.PodIP, HTTPPort: controlPort}.Client(), request)
	if err == nil && answer.Status != http.StatusOK {
		return "", fmt.Errorf("pod %s: %s", pod.Name, answer)
	}
	return answer.Body, err
}
