#!/usr/bin/env bash
# Builds the Python and TypeScript packages, installs them outside the checkout, and runs
# the same chats with each, on tokens that expire meanwhile.
set -euo pipefail
source deploy/clients/lib.sh
checks=$root/.ci/checks/packages

mkdir python typescript
cp "$checks/chat.test.mjs" typescript
echo '{}' >typescript/package.json
install_typescript typescript &
installing=$!
install_python ruff==0.17.8 mypy==2.5.0
venv/bin/ruff check --no-cache "$root/events/client/python"
venv/bin/ruff format --no-cache --check "$root/events/client/python"
venv/bin/mypy --strict "$root/events/client/python/turnfold"
wait $installing

# npm installs a git URL through the package.json at the repository's root.
mkdir repository from-git
tar -C "$root" --exclude node_modules --exclude dist -c package.json events/client/typescript | tar -C repository -x
(cd repository && git init -q && git add . && git -c user.name=check -c user.email=check@example.com commit -qm package)
(cd from-git && echo '{}' >package.json && npm install "git+file://$work/repository" && node --input-type=module -e 'import { connect } from "turnfold"')

cd python
serve "$checks/turnfold.yaml"
../venv/bin/python "$checks/chat_test.py" >../python.log 2>&1 &
python=$!
cd ../typescript
serve "$checks/turnfold.yaml"
node chat.test.mjs >../typescript.log 2>&1
wait $python
tail -n 1 ../python.log ../typescript.log
