package fakecompute

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// discovery is the part of the API's discovery document that requests are checked against.
type discovery struct {
	BasePath   string
	Parameters map[string]*schema
	Resources  map[string]struct{ Methods map[string]*method }
	Schemas    map[string]*schema
}

type method struct {
	HTTPMethod, Path string
	Parameters       map[string]*schema
	Request          *schema
}

type schema struct {
	Ref                         string `json:"$ref"`
	Type, Format                string
	Location, Pattern           string
	ReadOnly                    bool
	Enum                        []string
	Properties                  map[string]*schema
	Items, AdditionalProperties *schema
}

// document is the one that the client was generated from, which comes in its module.
var document = sync.OnceValues(func() (*discovery, error) {
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "google.golang.org/api").Output()
	if err != nil {
		return nil, fmt.Errorf("finding the discovery document, which needs Go and plumb's source as the working directory: %w", err)
	}
	text, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "compute", "v1", "compute-api.json"))
	if err != nil {
		return nil, err
	}
	var d discovery
	return &d, json.Unmarshal(text, &d)
})

func (d *discovery) check(m *method, r *http.Request, body []byte) error {
	for name, parameter := range m.Parameters {
		if parameter.Location == "path" {
			if err := parameter.checkText(name, r.PathValue(name)); err != nil {
				return err
			}
		}
	}
	for name, values := range r.URL.Query() {
		parameter := m.Parameters[name]
		if parameter == nil {
			parameter = d.Parameters[name]
		}
		if parameter == nil || parameter.Location != "query" || len(values) != 1 {
			return fmt.Errorf("unknown or repeated parameter %q", name)
		}
		if err := parameter.checkText(name, values[0]); err != nil {
			return err
		}
	}
	if len(body) == 0 {
		return nil
	}
	if m.Request == nil {
		return fmt.Errorf("%s takes no body", m.Path)
	}
	return d.checkValue(m.Request, "resource", body)
}

var patterns sync.Map

func (s *schema) checkText(field, value string) error {
	valid := s.Enum == nil || slices.Contains(s.Enum, value)
	if s.Pattern != "" {
		pattern, known := patterns.Load(s.Pattern)
		if !known {
			pattern = regexp.MustCompile("^(?:" + s.Pattern + ")$")
			patterns.Store(s.Pattern, pattern)
		}
		valid = valid && pattern.(*regexp.Regexp).MatchString(value)
	}
	var err error
	switch {
	case s.Type == "boolean":
		_, err = strconv.ParseBool(value)
	case s.Format == "int32":
		_, err = strconv.ParseInt(value, 10, 32)
	case s.Format == "uint32":
		_, err = strconv.ParseUint(value, 10, 32)
	}
	if !valid || err != nil {
		return fmt.Errorf("invalid value for field '%s': %q", field, value)
	}
	return nil
}

func (d *discovery) checkValue(s *schema, field string, value json.RawMessage) error {
	if s.ReadOnly {
		return fmt.Errorf("field '%s' is output only", field)
	}
	if s.Ref != "" {
		s = d.Schemas[s.Ref]
	}
	mistyped := fmt.Errorf("field '%s' must be of type %s", field, s.Type)
	switch s.Type {
	case "object":
		var members map[string]json.RawMessage
		if json.Unmarshal(value, &members) != nil {
			return mistyped
		}
		return d.checkMembers(s, field, members)
	case "array":
		var items []json.RawMessage
		if json.Unmarshal(value, &items) != nil {
			return mistyped
		}
		for i, item := range items {
			if err := d.checkValue(s.Items, fmt.Sprintf("%s[%d]", field, i), item); err != nil {
				return err
			}
		}
		return nil
	case "string":
		var text string
		if json.Unmarshal(value, &text) != nil {
			return mistyped
		}
		return s.checkText(field, text)
	}
	return s.checkText(field, string(value))
}

func (d *discovery) checkMembers(s *schema, field string, members map[string]json.RawMessage) error {
	for name, member := range members {
		property := cmp.Or(s.Properties[name], s.AdditionalProperties)
		if property == nil {
			return fmt.Errorf("unknown field '%s.%s'", field, name)
		}
		if err := d.checkValue(property, field+"."+name, member); err != nil {
			return err
		}
	}
	return nil
}
