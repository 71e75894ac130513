package finding

// Command is one of the commands in a fix.
type Command struct {
	// Command is one line for a POSIX shell.
	Command string `json:"command"`
	Effect  Effect `json:"effect"`
}

// Effect says what a command does to a cluster.
type Effect string

// The effects, from harmless to destructive.
const (
	Reads   Effect = "read"
	Changes Effect = "change"
	Deletes Effect = "delete"
)
