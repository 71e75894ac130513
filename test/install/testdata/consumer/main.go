// Command consumer is someone else's program. It checks the manifests in a folder, and then a cluster.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"k8s.io/client-go/rest"

	"github.com/kubeplumb/plumb"
	"github.com/kubeplumb/plumb/finding"
)

func main() {
	report, err := plumb.CheckFiles(context.Background(), nil, plumb.Files{Paths: os.Args[1:2]}, plumb.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, result := range report.Results {
		if result.Fails(finding.Degraded) {
			fmt.Println(result.Kind, result.Name, result.Reason)
		}
	}
	_, err = plumb.Check(context.Background(), &rest.Config{Host: os.Args[2]}, plumb.Options{})
	fmt.Println(err)
}
