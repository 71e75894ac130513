// Command decode reads a file with apimachinery's standard decoder, keeps nothing, and prints how many objects it held.
package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func main() {
	file, err := os.Open(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	decoder := yaml.NewYAMLOrJSONDecoder(file, 64<<10)
	for objects := 0; ; objects++ {
		if err := decoder.Decode(&unstructured.Unstructured{}); errors.Is(err, io.EOF) {
			fmt.Println(objects)
			return
		} else if err != nil {
			log.Fatal(err)
		}
	}
}
