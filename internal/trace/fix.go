package trace

import (
	"encoding/json"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeplumb/plumb/finding"
	"github.com/kubeplumb/plumb/internal/refs"
	"github.com/kubeplumb/plumb/internal/text"
)

// Fix tells the user what to do about a finding. plumb never runs it.
type Fix struct {
	// Advice is one or more sentences. Render adds the last one's punctuation: a colon before commands, or else a full stop.
	Advice   string
	Commands []Command
}

// Effect says what a command does to a cluster.
type Effect = finding.Effect

// The effects, from harmless to destructive.
const (
	Reads   = finding.Reads
	Changes = finding.Changes
	Deletes = finding.Deletes
)

// Command is a kubectl command, without the flags that choose a cluster.
type Command struct {
	Effect    Effect
	Namespace string
	Args      []string
	// Backup, if set, is saved first. The command does not run unless that worked.
	Backup *Backup
}

// Backup is a copy of an object in a local file.
type Backup struct {
	Object Object
	File   string
}

// Kubectl returns a command in a namespace, or in none.
func Kubectl(effect Effect, namespace string, args ...string) Command {
	return Command{Effect: effect, Namespace: namespace, Args: args}
}

// CommandStyle says how to write commands, so that they reach the cluster that was checked. The zero value is plain kubectl.
type CommandStyle struct {
	// Kubectl and PlumbCheck are the first words of those commands, with any flags.
	Kubectl, PlumbCheck []string
	// BackupPrefix starts the name of each file that a command saves.
	BackupPrefix string
}

// Check returns a plumb check command with more arguments.
func (s CommandStyle) Check(args ...string) string {
	words := []string{"plumb", "check"}
	if len(s.PlumbCheck) > 0 {
		words = s.PlumbCheck
	}
	return text.Command(slices.Concat(words, args)...)
}

// Render returns the fix as reports show it: a line of advice, and then a line for each command.
func (f Fix) Render(style CommandStyle) string {
	advice := text.Printable(strings.TrimSuffix(f.Advice, "."))
	switch {
	case advice == "":
		return ""
	case len(f.Commands) == 0:
		return advice + "."
	}
	lines := []string{advice + ":"}
	for _, command := range f.Commands {
		lines = append(lines, command.Render(style))
	}
	return strings.Join(lines, "\n")
}

// SetFix publishes a fix: as text, and as commands with their effects.
func (o *Outcome) SetFix(fix Fix, style CommandStyle) {
	o.Fix, o.Commands = fix.Render(style), nil
	if o.Fix == "" {
		return
	}
	for _, command := range fix.Commands {
		o.Commands = append(o.Commands, finding.Command{Command: command.Render(style), Effect: command.Effect})
	}
}

// Render returns the command as one line for a POSIX shell.
func (c Command) Render(style CommandStyle) string {
	words := []string{"kubectl"}
	if len(style.Kubectl) > 0 {
		words = slices.Clone(style.Kubectl)
	}
	if c.Namespace != "" {
		words = append(words, "-n", c.Namespace)
	}
	line := text.Command(append(words, c.Args...)...)
	if c.Backup != nil {
		file, get := text.Command(style.BackupPrefix+c.Backup.File), c.Backup.Object.command(Reads, "get", "-o", "yaml")
		// The test keeps a second run from overwriting the copy with nothing.
		line = "test ! -s " + file + " && " + get.Render(style) + " > " + file + " && " + line
	}
	return text.Printable(line)
}

// AfterSaving returns the command with a backup of an object before it.
func (c Command) AfterSaving(object Object, file string) Command {
	c.Backup = &Backup{object, file}
	return c
}

// Object is an object that a command is about.
type Object struct {
	Namespace string
	// Name is as kubectl takes it: "service/api".
	Name string
}

// ReferrerObject returns the object of a referrer.
func ReferrerObject(referrer *refs.Referrer) Object {
	return Object{referrer.Namespace, referrer.Kind.KubectlName(referrer.Name)}
}

// ServiceObject returns the object of a Service.
func ServiceObject(name types.NamespacedName) Object {
	return Object{name.Namespace, "service/" + name.Name}
}

// PodObject returns the object of a pod.
func PodObject(namespace, name string) Object { return Object{namespace, "pod/" + name} }

func (o Object) command(effect Effect, verb string, flags ...string) Command {
	return Kubectl(effect, o.Namespace, append([]string{verb, o.Name}, flags...)...)
}

// Describe returns kubectl describe.
func (o Object) Describe() Command { return o.command(Reads, "describe") }

// Edit returns kubectl edit.
func (o Object) Edit() Command { return o.command(Changes, "edit") }

// Delete returns kubectl delete.
func (o Object) Delete() Command { return o.command(Deletes, "delete") }

// Patch returns kubectl patch. The type is json, merge or strategic.
func (o Object) Patch(patchType, patch string) Command {
	return o.command(Changes, "patch", "--type="+patchType, "-p", patch)
}

// PatchOperation is one step of a JSON patch.
type PatchOperation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value string `json:"value"`
}

// JSONPatch returns kubectl patch with a JSON patch.
func (o Object) JSONPatch(operations ...PatchOperation) Command {
	// Structs of strings always marshal.
	patch, _ := json.Marshal(operations)
	return o.Patch("json", string(patch))
}

// JSONPointer turns a field such as spec.rules[0].backend into a path for a JSON patch.
func JSONPointer(field string) string {
	return "/" + strings.NewReplacer("[", "/", "]", "", ".", "/").Replace(field)
}

// PodLogs returns the command that shows the end of a pod's logs.
func PodLogs(namespace, pod string) Command {
	return PodObject(namespace, pod).command(Reads, "logs", "--all-containers", "--tail=50")
}

// EditReferrer returns the command that edits the referrer of the pass.
func (p *Pass) EditReferrer() Command { return ReferrerObject(p.Referrer).Edit() }

// DescribeReferrer returns the command that shows the status and events of the referrer of the pass.
func (p *Pass) DescribeReferrer() Command { return ReferrerObject(p.Referrer).Describe() }
