// Generate writes the files that follow from the catalogue of reasons and from the list of kinds.
package main

import (
	"log"
	"os"
	"path/filepath"
)

//go:generate go run .

// root is the repository, from this folder.
const root = "../../.."

func main() {
	files, err := generate()
	for name, content := range files {
		if err == nil {
			err = os.WriteFile(filepath.Join(root, name), content, 0o644)
		}
	}
	if err != nil {
		log.Fatal(err)
	}
}

// generate returns the content of each file, by its path in the repository.
func generate() (map[string][]byte, error) {
	files := map[string][]byte{
		"docs/reasons.md": reasonsPage(),
		"docs/kinds.md":   kindsPage(),
		"internal/controller/health/zz_generated.rbac.go": controllerMarkers(),
	}
	for name, verbs := range userRoles {
		role, err := os.ReadFile(filepath.Join(root, name))
		if err != nil {
			return nil, err
		}
		if files[name], err = withKindRules(role, verbs); err != nil {
			return nil, err
		}
	}
	return files, nil
}
