package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/kubeplumb/plumb/internal/lab/web"
)

func init() {
	registerOnRealNode("node-wait", "100 rounds of: create an Ingress, wait, send a request through each Traefik replica", waitThenRequest)
}

func waitThenRequest(ctx context.Context, b *bench) error {
	const rounds, sideBySide = 100, 4
	traefik, err := b.installTraefik(ctx)
	if err != nil {
		return err
	}
	site := traefik.NewSite("shop")
	if err := site.Install(ctx); err != nil {
		return err
	}
	visitors, err := traefik.Replicas(ctx)
	if err != nil {
		return err
	}
	b.progress("playing %d rounds", rounds)
	var afterPlumb, afterKubectl atomic.Int32
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(sideBySide)
	for round := range rounds {
		group.Go(func() error {
			failed, err := b.addHost(ctx, site, visitors, round)
			if failed.afterPlumb != nil {
				afterPlumb.Add(1)
				fmt.Fprintf(os.Stderr, "round %d, after plumb wait: %v\n", round, failed.afterPlumb)
			}
			if failed.afterKubectl != nil {
				afterKubectl.Add(1)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	atMost("rounds with a failed request after plumb wait", float64(afterPlumb.Load()), 0, count)
	note("the same after kubectl wait for the address", count.of(float64(afterKubectl.Load())))
	return nil
}

// addHost creates an Ingress, starts both commands, and requests its host the moment that each exits.
func (b *bench) addHost(ctx context.Context, site *web.Site, visitors []web.Visitor, round int) (failed failures, _ error) {
	name := fmt.Sprint("host-", round)
	if err := b.Create(ctx, site.NewIngress(name, hostName(round), "/")); err != nil {
		return failed, err
	}
	var group errgroup.Group
	thenRequest := func(failure *error, program string, flags ...string) {
		args := append([]string{"wait", "ingress/" + name, "-n", site.Name, "--timeout=2m"}, flags...)
		group.Go(func() error {
			_, err := background(b.Laptop(ctx, program, args...)).result()
			if err == nil {
				*failure = requestFromEach(ctx, visitors, "http://"+hostName(round))
			}
			return err
		})
	}
	thenRequest(&failed.afterPlumb, b.built("plumb"))
	thenRequest(&failed.afterKubectl, "kubectl", "--for=jsonpath={.status.loadBalancer.ingress[0].ip}")
	err := group.Wait()
	return failed, err
}

// requestFromEach returns an error unless every visitor gets a 200.
func requestFromEach(ctx context.Context, visitors []web.Visitor, url string) error {
	var errs []error
	for _, visitor := range visitors {
		answer, err := visitor.Get(ctx, url)
		if err == nil && answer.Status != http.StatusOK {
			err = fmt.Errorf("%s at %s: %s", url, visitor.IP, answer)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
