package main

import (
	"github.com/spf13/pflag"

	"github.com/kubeplumb/plumb/internal/controller"
	"github.com/kubeplumb/plumb/internal/controller/apiservices"
)

func init() {
	register("apiservices", func(*pflag.FlagSet) controller.Controller { return apiservices.New() })
}
