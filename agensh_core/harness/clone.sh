# What the hub does in a clone, run there by the runner: sh clone.sh ACTION [ARGUMENT...]
# It gets NAME, EMAIL, ORIGIN, TOKEN, and PRIVATE (the copied paths, one to a line).
set -eu
export GIT_TERMINAL_PROMPT=0 GIT_DIR="$PWD/.git" GIT_WORK_TREE="$PWD"
export GIT_AUTHOR_NAME="$NAME" GIT_AUTHOR_EMAIL="$EMAIL" GIT_COMMITTER_NAME=Agensh GIT_COMMITTER_EMAIL=hub@agensh.invalid

# Whatever the worker has done to its hooks and settings must not get in the way of saving its work.
git() { command git -c core.hooksPath=/dev/null -c core.fsmonitor=false -c commit.gpgSign=false "$@"; }

open() {
    if ! git rev-parse --git-dir >/dev/null 2>&1; then
        (unset GIT_DIR GIT_WORK_TREE && git init -q --template= .)
    fi
    # Nothing else runs at the start of a life, so a lock was left by a git that was killed.
    find .git -name '*.lock' -type f -exec rm -f {} +
    old=$(git config remote.origin.url || true)
    git config --remove-section "http.$old" 2>/dev/null || true
    git config --replace-all remote.origin.url "$ORIGIN"
    git config --replace-all remote.origin.fetch '+refs/heads/*:refs/remotes/origin/*'
    git config --replace-all "http.$ORIGIN.extraHeader" "Authorization: Bearer $TOKEN"
    git config --replace-all "http.$ORIGIN.proxy" ""
    git config user.name "$NAME"
    git config user.email "$EMAIL"
    git config commit.gpgSign false
    git config core.editor true
    git config push.default current
    git config branch.autoSetupMerge false
    git config pull.rebase false
    mkdir -p .git/info
    # Where a project has no .gitignore, this litter would be committed, and conflict in every PR.
    [ -e .git/info/exclude ] || printf '%s\n' __pycache__/ '.*_cache/' .venv/ node_modules/ .DS_Store >.git/info/exclude
    printf '%s\n' "$PRIVATE" | while IFS= read -r path; do
        rule="/$(printf '%s' "$path" | sed 's/[][*?\\]/\\&/g')"
        [ -z "$path" ] || grep -qsxF -- "$rule" .git/info/exclude || printf '%s\n' "$rule" >>.git/info/exclude
    done
    if [ ! -e .git/agensh-cloned ]; then
        git fetch -q --update-shallow origin
        if [ -z "$(ls -A | grep -vx .git)" ]; then
            git checkout -q -B "$NAME/work" origin/main
        else
            # Files with no history: the worker deleted .git, or a checkout was cut short. Keep them.
            git symbolic-ref HEAD "refs/heads/$NAME/work"
            git reset -q origin/main
            git ls-files -z --deleted | git checkout-index -z --stdin
        fi
        : >.git/agensh-cloned
    fi
}

check_out() {
    git fetch -q --update-shallow origin "$1" +refs/heads/main:refs/remotes/origin/main
    git checkout -q --force --detach FETCH_HEAD
    git clean -qffd $2
}

is_furnished() { [ ! -e .git/agensh-furnished ] || echo yes; }

mark_furnished() { : >.git/agensh-furnished; }

# Print a tree of the files as they are, made in an index of our own so that the worker's is left alone.
snapshot() (
    export GIT_INDEX_FILE="$GIT_DIR/agensh-index-$$"
    trap 'rm -f "$GIT_INDEX_FILE"' EXIT
    cp -p .git/index "$GIT_INDEX_FILE" 2>/dev/null && git ls-files >/dev/null 2>&1 || rm -f "$GIT_INDEX_FILE"
    # Exit code 1 is a file that cannot be added, which must not cost the others. Anything higher added nothing.
    complaint=$(git add --all --ignore-errors . 2>&1) || [ $? -eq 1 ] || { echo "$complaint" >&2 && exit 1; }
    printf '%s\n' "$PRIVATE" | while IFS= read -r path; do
        [ -z "$path" ] || git --literal-pathspecs reset -q origin/main -- "$path"
    done
    git write-tree
)

save() {
    head=$(git rev-parse -q --verify 'HEAD^{commit}' || git rev-parse origin/main)
    tree=$(snapshot)
    work=$head
    if [ "$tree" != "$(git rev-parse "$head^{tree}")" ]; then
        # Its date is its parent's, so the same files give the same commit and nothing is pushed twice.
        date=$(git log -1 --format=%cI "$head")
        work=$(GIT_AUTHOR_DATE=$date GIT_COMMITTER_DATE=$date git commit-tree -p "$head" -m "Unfinished work of $NAME" "$tree")
    fi
    stashes=$(git log -g --format="%H:refs/saved/$NAME/stash-%h" refs/stash -- 2>/dev/null || true)
    git -c "http.$ORIGIN.extraHeader=" -c "http.$ORIGIN.extraHeader=Authorization: Bearer $TOKEN" \
        push -q --force --prune --no-follow-tags --no-recurse-submodules "$ORIGIN" \
        "$work:refs/saved/$NAME/worktree" $stashes "refs/heads/*:refs/saved/$NAME/heads/*"
    echo "newest=$(git log -1 --format=%H --branches "$head" --fixed-strings --committer="<$EMAIL>")"
}

uncommitted() { git diff --no-ext-diff --no-color HEAD "$(snapshot)"; }

"$@"
