// Command await-ingress is the last step of a deploy tool: it waits for an Ingress, and shows what is still missing.
//
//	go run ./examples/await-ingress NAMESPACE NAME
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubeplumb/plumb"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: await-ingress NAMESPACE NAME")
	}
	if err := await(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
	fmt.Println("deployed")
}

func await(namespace, name string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), nil).ClientConfig()
	if err != nil {
		return err
	}
	_, err = plumb.Wait(ctx, config, plumb.WaitOptions{
		Named:   []plumb.Object{{Kind: "Ingress", Namespace: namespace, Name: name}},
		Timeout: 5 * time.Minute,
		Options: plumb.Options{Progress: func(progress plumb.Progress) {
			fmt.Println(progress.Text)
			for _, unmet := range progress.Unmet {
				fmt.Println("   ", unmet.Result.Message)
			}
		}},
	})
	if errors.Is(err, plumb.ErrTimeout) {
		return fmt.Errorf("the objects are applied, but do not serve: %w", err)
	}
	return err
}
