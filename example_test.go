package plumb_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubeplumb/plumb"
	"github.com/kubeplumb/plumb/finding"
)

func currentCluster() *rest.Config {
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), nil).ClientConfig()
	if err != nil {
		log.Fatal(err)
	}
	return config
}

func ExampleCheck() {
	report, err := plumb.Check(context.Background(), currentCluster(), plumb.Options{AllNamespaces: true})
	if err != nil {
		log.Fatal(err)
	}
	for _, result := range report.Results {
		if result.Fails(finding.Degraded) {
			fmt.Println(result.Kind, result.Name, result.Reason, result.Message)
		}
	}
}

func ExampleCheckFiles() {
	report, err := plumb.CheckFiles(context.Background(), nil, plumb.Files{Paths: []string{"examples/manifests"}}, plumb.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, result := range report.Results {
		fmt.Println(result.Subject, result.Verdict, result.Reason, "on line", result.Line)
	}
	// Output:
	// shop.example.com/ Broken SelectorMatchesNoPods on line 39
	// shop.example.com/assets Broken ServicePortNotFound on line 43
}

func ExampleWhy() {
	question, err := plumb.ParseQuestion(`failed calling webhook "validate.example.com": context deadline exceeded`)
	if err != nil {
		log.Fatal(err)
	}
	report, err := plumb.Why(context.Background(), currentCluster(), question, plumb.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, result := range report.Results {
		fmt.Println(result.Reason, result.Message, result.Fix)
	}
}

// A maintenance tool drains a node only if every Service in use keeps a ready endpoint.
func ExampleImpact() {
	removal, err := plumb.ParseRemoval("node/worker-3")
	if err != nil {
		log.Fatal(err)
	}
	report, err := plumb.Impact(context.Background(), currentCluster(), removal, plumb.Options{})
	if err != nil {
		log.Fatal(err)
	}
	if report.Breaks() || report.Partial {
		for _, result := range report.Results {
			fmt.Println(result.Referrer(), result.Verdict, result.Message)
		}
		log.Fatal("it is not safe to drain ", report.Removal)
	}
}

func ExampleParseRemoval() {
	_, err := plumb.ParseRemoval("pod/api-0")
	fmt.Println(err)
	// Output: unknown kind "pod": use service, namespace, node or deployment
}

// An operator's test waits for its webhook before it creates the first object.
func ExampleWait() {
	_, err := plumb.Wait(context.Background(), currentCluster(), plumb.WaitOptions{
		Options:  plumb.Options{Objects: []string{"validatingwebhookconfiguration/widgets"}},
		Timeout:  2 * time.Minute,
		FailFast: true,
	})
	var ended *plumb.WaitError
	if errors.As(err, &ended) {
		for _, unmet := range ended.Unmet {
			log.Println(unmet.Result.Message, unmet.Result.Fix)
		}
	}
	if err != nil {
		log.Fatal(err)
	}
}

func ExampleWaitOptions_Validate() {
	fmt.Println(plumb.WaitOptions{}.Validate())
	// Output: nothing to wait for: give KIND/NAME, a label selector or a file
}
