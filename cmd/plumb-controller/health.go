package main

import (
	"github.com/spf13/pflag"

	"github.com/kubeplumb/plumb/internal/controller"
	"github.com/kubeplumb/plumb/internal/controller/health"
)

func init() {
	register("health", func(*pflag.FlagSet) controller.Controller { return health.New() })
}
