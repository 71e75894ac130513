apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
volumePluginDir: /var/lib/kubelet/volume-plugins
tlsCertFile: /run/lab/kubelet.crt
tlsPrivateKeyFile: /run/lab/kubelet.key
# Nothing outside the lab can reach it.
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
# There is no DNS. Without an address every pod gets warnings, and this one refuses a look-up at once.
clusterDNS: [127.0.0.1]
maxPods: 250
kubeAPIQPS: 1000
kubeAPIBurst: 1000

# A user namespace has no cgroups, disks or kernel settings to manage.
featureGates: {KubeletInUserNamespace: true}
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
localStorageCapacityIsolation: false
makeIPTablesUtilChains: false
resolvConf: ""
# No registry could give back an image or a pod that the host's load made the kubelet remove.
evictionHard: {memory.available: "0%"}
imageGCHighThresholdPercent: 100
