// Command demo shows the NEG controller through a rollout, in the lab, against the fake.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeplumb/plumb/internal/controller/neg/gce"
	"github.com/kubeplumb/plumb/internal/controller/neg/plan"
	"github.com/kubeplumb/plumb/internal/lab"
	"github.com/kubeplumb/plumb/internal/lab/fakecompute"
	"github.com/kubeplumb/plumb/internal/lab/neglab"
	"github.com/kubeplumb/plumb/internal/negspec"
)

// healthDelay is how long the load balancer takes to pass a new endpoint.
const healthDelay = 1500 * time.Millisecond

func main() {
	err := errors.New("usage: demo PATH-OF-PLUMB-CONTROLLER")
	if len(os.Args) == 2 {
		err = run(context.Background(), os.Args[1])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo-neg:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, program string) error {
	if err := lab.Enter(ctx); err != nil {
		return err
	}
	fmt.Println("Starting a real control plane, and a fake Compute API. This is not Google Cloud.")
	cluster, err := lab.Start(ctx, lab.ByClusterIP)
	if err != nil {
		return err
	}
	defer cluster.Close()
	env, err := neglab.New(ctx, cluster, fakecompute.Config{OperationTime: 500 * time.Millisecond, Latency: 10 * time.Millisecond})
	if err != nil {
		return err
	}
	defer env.Close()

	var log strings.Builder
	controller := env.Controller(ctx, program, "--gc-period=2s")
	controller.Stderr = &log
	if err := controller.Start(); err != nil {
		return err
	}
	d := &demo{Env: env, service: neglab.Service("shop", "web", neglab.Exposed80), podAt: map[string]string{}}
	for _, step := range []func(context.Context) error{d.create, d.addBackendService, d.rollOut, d.remove} {
		if err == nil {
			err = step(ctx)
		}
	}
	_ = controller.Process.Kill() // It fails only if the controller has ended already.
	_ = controller.Wait()
	if violations := env.Cloud.Violations(); err == nil && len(violations) > 0 {
		err = fmt.Errorf("requests that the discovery document does not allow: %q", violations)
	}
	if err != nil {
		return fmt.Errorf("%w\nThe controller's log:\n%s", err, &log)
	}
	return nil
}

type demo struct {
	*neglab.Env
	service *corev1.Service
	name    string
	pods    []*corev1.Pod
	podAt   map[string]string
	// shown counts the calls that have been printed.
	shown int
}

func (d *demo) newPod(version, zone string) *corev1.Pod {
	pod := neglab.Gated(neglab.Pod(d.service, zone))
	pod.Name = "web-" + version + "-" + zone[len(zone)-1:]
	d.podAt[pod.Status.PodIP] = pod.Name
	return pod
}

func (d *demo) create(ctx context.Context) error {
	fmt.Printf("\n1. Service shop/web gets the annotation %s: %s\n", negspec.Annotation, neglab.Exposed80)
	objects := []lab.Object{&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop"}}, d.service}
	for _, zone := range neglab.Zones {
		d.pods = append(d.pods, d.newPod("v1", zone))
		objects = append(objects, d.pods[len(d.pods)-1])
	}
	if err := d.Create(ctx, objects...); err != nil {
		return err
	}
	var status negspec.Status
	err := d.await(ctx, func(ctx context.Context) (err error) {
		status, err = d.Status(ctx, d.service)
		if err != nil {
			return err
		}
		d.name = status.Groups[80]
		return d.inSync(ctx)
	})
	if err != nil {
		return err
	}
	fmt.Printf("   status  %s\n", status)
	for _, pod := range d.pods {
		if err := d.awaitGate(ctx, pod); err != nil {
			return err
		}
	}
	return nil
}

func (d *demo) addBackendService(context.Context) error {
	fmt.Printf("\n2. A backend service starts to use the three NEGs. It takes %s to pass a new endpoint.\n", healthDelay)
	var firstSeen sync.Map
	health := func(endpoint plan.Endpoint) string {
		at, _ := firstSeen.LoadOrStore(endpoint, time.Now())
		if time.Since(at.(time.Time)) < healthDelay {
			return "UNHEALTHY"
		}
		return gce.Healthy
	}
	d.Cloud.PutBackendService("web", fakecompute.BackendService{Groups: neglab.Refs(d.name), Health: health})
	d.table()
	return nil
}

// rollOut does what a Deployment with maxSurge 1 and maxUnavailable 0 would.
func (d *demo) rollOut(ctx context.Context) error {
	for i, old := range slices.Clone(d.pods) {
		pod := d.newPod("v2", neglab.ZoneOf(old))
		fmt.Printf("\n%d. Rollout: %s starts, and %s stays until its gate opens.\n", 3+i, pod.Name, old.Name)
		if err := d.Create(ctx, pod); err != nil {
			return err
		}
		d.pods = append(d.pods, pod)
		if err := errors.Join(d.awaitGate(ctx, pod), d.inSync(ctx), d.Terminate(ctx, old)); err != nil {
			return err
		}
		d.pods = d.pods[1:]
		if err := errors.Join(d.await(ctx, d.inSync), d.Delete(ctx, old)); err != nil {
			return err
		}
		d.table()
	}
	return nil
}

func (d *demo) remove(ctx context.Context) error {
	fmt.Println("\n6. The backend service stops using the NEGs, and the Service is deleted.")
	d.Cloud.PutBackendService("web", fakecompute.BackendService{})
	if err := d.Delete(ctx, d.service); err != nil {
		return err
	}
	if err := d.await(ctx, func(context.Context) error { return d.CheckEndpoints(d.name, nil, 8080) }); err != nil {
		return err
	}
	fmt.Printf("\nNo NEG is left. All %d requests matched the API's discovery document.\n", len(d.Cloud.Calls()))
	return nil
}

func (d *demo) inSync(context.Context) error {
	return d.CheckEndpoints(d.name, neglab.Zones, 8080, d.pods...)
}

// await prints the changes that the cloud is asked for meanwhile.
func (d *demo) await(ctx context.Context, done func(context.Context) error) error {
	verbs := map[string]string{
		fakecompute.Insert: "create", fakecompute.Attach: "attach", fakecompute.Detach: "detach", fakecompute.Delete: "delete",
	}
	return lab.Eventually(ctx, func(ctx context.Context) error {
		err := done(ctx)
		calls := d.Cloud.Calls()
		for _, call := range calls[d.shown:] {
			if call.Mutates() {
				line := fmt.Sprintf("   %-7s %s  %s  %s", verbs[call.Method], call.Name, call.Zone, d.describe(call.Endpoints))
				fmt.Println(strings.TrimRight(line, " "))
			}
		}
		d.shown = len(calls)
		return err
	})
}

func (d *demo) awaitGate(ctx context.Context, pod *corev1.Pod) error {
	var lastMessage string
	return d.await(ctx, func(ctx context.Context) error {
		gate, err := d.Gate(ctx, pod)
		word := "waiting"
		if gate.Status == corev1.ConditionTrue {
			word = "open"
		} else if err == nil {
			err = fmt.Errorf("%s is waiting: %s", pod.Name, gate.Message)
		}
		if gate.Message != lastMessage {
			lastMessage = gate.Message
			fmt.Printf("   %-7s %s: %s\n", word, pod.Name, lastMessage)
		}
		return err
	})
}

func (d *demo) table() {
	groups := d.Cloud.Groups()
	for _, ref := range neglab.Refs(d.name) {
		fmt.Printf("   %-7s %s  %s  %s\n", "now", ref.Name, ref.Zone, d.describe(groups[ref].Endpoints.UnsortedList()))
	}
}

func (d *demo) describe(endpoints []plan.Endpoint) string {
	names := make([]string, len(endpoints))
	for i, endpoint := range endpoints {
		names[i] = fmt.Sprintf("%s (%s:%d)", d.podAt[endpoint.IP], endpoint.IP, endpoint.Port)
	}
	slices.Sort(names)
	return strings.Join(names, ", ")
}
