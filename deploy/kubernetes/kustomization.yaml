# kubectl apply -k deploy/kubernetes. See docs/deploy.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [eddyline.yaml, page.yaml]
# The generated name follows the content, so a change of settings restarts the pods.
configMapGenerator:
  - name: eddyline
    files: [eddyline.toml]
  - name: eddyline-page
    files: [haproxy.cfg]
images:
  - name: eddyline
    newName: registry.example.org/eddyline
    newTag: 0.1.0
