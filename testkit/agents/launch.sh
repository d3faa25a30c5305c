#!/usr/bin/env bash
# launch.sh AGENT HOME [ARGUMENT...]: becomes a real agent whose only model is `test-model`.
# Agent and model share a network namespace of their own, which has nothing but loopback.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
isolate=(unshare --map-root-user --net sh -c 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@"' -)
if [[ -z ${TEST_MODEL_PORT:-} ]] && "${isolate[@]}" true 2>/dev/null; then
  # A fixed port keeps the settings the same for all the agents that share this HOME.
  TEST_MODEL_PORT=7421 exec "${isolate[@]}" "$here/launch.sh" "$@"
fi
[[ -n ${TEST_MODEL_PORT:-} ]] || echo "launch.sh: no network namespace here; only proxy variables hold the agent in." >&2

agent=${1:?the agent: omp, opencode, claude, codex, gemini or qwen} home=${2:?a scratch folder for HOME}
shift 2
modules=$here/../../.tools/agents/$agent/node_modules
[[ -f $modules/../installed ]] || { echo "$agent is not installed. Run $here/install.sh $agent" >&2; exit 1; }
mkdir -p "$home/tmp"

model=${TEST_BIN_DIR:-$here/../../target/debug}/test-model
read -r url < <(exec "$model" --port "${TEST_MODEL_PORT:-0}" --log "$home/model.ndjson" --die-with-parent </dev/null)

# The model refuses what it does not know, so as a proxy it leads nowhere.
environment=(HOME="$home" TMPDIR="$home/tmp" PATH="$PATH" LANG=C.UTF-8 DO_NOT_TRACK=1
  AWS_EC2_METADATA_DISABLED=true HTTP_PROXY="$url" HTTPS_PROXY="$url" NO_PROXY=127.0.0.1,localhost)
for name in OPENCODE_{SERVER_PASSWORD,CONFIG_CONTENT} GEMINI_PTY_INFO CLAUDE_AGENT_ACP_PROTOCOL; do
  [[ ! -v $name ]] || environment+=("$name=${!name}")
done

# settings FILE FOLDER: puts a file from settings/ in place, by a rename since others may be reading it.
settings() {
  mkdir -p "$home/$2"
  sed "s|MODEL_URL|$url|" "$here/settings/$agent/$1" >"$home/tmp/$$"
  mv "$home/tmp/$$" "$home/$2/$1"
}

case $agent in
  omp)
    settings models.yml .omp/agent
    settings config.yml .omp/agent
    command=("$modules"/@oven/bun-*/bin/bun "$modules/@oh-my-pi/pi-coding-agent/dist/cli.js" acp)
    ;;
  opencode)
    settings opencode.json .config/opencode
    environment+=(npm_config_offline=true OPENCODE_DISABLE_{AUTOUPDATE,MODELS_FETCH,DEFAULT_PLUGINS,LSP_DOWNLOAD}=1)
    command=("$modules"/opencode-*/bin/opencode acp)
    ;;
  claude)
    settings settings.json .claude
    environment+=(ANTHROPIC_BASE_URL="$url" ANTHROPIC_API_KEY=dummy ANTHROPIC_MODEL=primary CLAUDE_CODE_MAX_RETRIES=1
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 DISABLE_{TELEMETRY,ERROR_REPORTING,AUTOUPDATER}=1)
    command=("$modules"/node-linux-*/bin/node "$modules/@agentclientprotocol/claude-agent-acp/dist/index.js")
    ;;
  codex)
    settings config.toml .codex
    environment+=(TEST_MODEL_KEY=dummy NO_BROWSER=1 INITIAL_AGENT_MODE=read-only)
    command=("$modules"/node-linux-*/bin/node "$modules/@agentclientprotocol/codex-acp/dist/index.js")
    ;;
  gemini)
    settings settings.json .gemini
    environment+=(GEMINI_API_KEY=dummy GEMINI_CLI_TRUST_WORKSPACE=true GEMINI_CLI_NO_RELAUNCH=1)
    # With this file it has nothing but the key, until it is given an address. That is then the stand-in's.
    [[ -e $home/only-key && ! -v GOOGLE_GEMINI_BASE_URL ]] || environment+=(GOOGLE_GEMINI_BASE_URL="$url")
    command=("$modules"/node-linux-*/bin/node "$modules/@google/gemini-cli/bundle/gemini.js" --acp)
    ;;
  qwen)
    settings settings.json .qwen
    environment+=(OPENAI_API_KEY=dummy OPENAI_BASE_URL="$url/v1" OPENAI_MODEL=primary QWEN_CODE_NO_RELAUNCH=1)
    command=("$modules"/node-linux-*/bin/node "$modules/@qwen-code/qwen-code/cli-entry.js" --acp)
    ;;
esac
exec env -i "${environment[@]}" "${command[@]}" "$@"
