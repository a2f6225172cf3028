//! A virtualenv starts wherever its Python is, and opens nothing else.

use super::open_session::{ANY_LINE, OpenSession};
use super::rig::{Rig, assert_has};

under_each_backend!(
    a_virtualenv_follows_its_own_python needs "needs Python",
    a_forged_virtualenv_opens_no_private_file,
);

/// Installs a copy of the system's Python straight into the home folder.
const INSTALL: &str = r#"
library=$(/usr/bin/python3 -c 'import os; print(os.path.dirname(os.__file__))')
name=$(basename "$library")
mkdir -p ~/bin ~/lib/"$name" services/api
cp /usr/bin/python3 ~/bin/"$name"; ln -s "$name" ~/bin/python3
cp -rs "$library"/* ~/lib/"$name"
cp ~/.ssh/id_test ~/lib/private.txt; cp ~/.ssh/id_test ~/bin/private.sh
~/bin/python3 -m venv --without-pip .venv
~/bin/python3 -m venv --without-pip --copies services/api/env
"#;

fn a_virtualenv_follows_its_own_python(rig: Rig) {
    rig.set(ANY_LINE);
    rig.bash(INSTALL);
    let mut session = OpenSession::new(&rig);
    let ask = "-c 'import json, sys; print(sys.base_prefix, sys.prefix)'";
    let lines = [
        (".venv/bin/python", ".venv"),
        (". .venv/bin/activate; python3", ".venv"),
        ("cd services/api; env/bin/python", "services/api/env"),
    ];
    for (start, folder) in lines {
        let reply = session.shell(&format!("{start} {ask}"));
        let expected = rig.fill(&format!("@ROOT@/home @ROOT@/ws/{folder}\n"));
        assert_eq!(reply["value"], expected, "{reply}");
    }
    rig.refuses("writer", &["cat ~/lib/private.txt", "cat ~/bin/private.sh"]);

    rig.set(&format!("{ANY_LINE}workspace.forbidden_paths = ['~/bin']"));
    let reply = OpenSession::new(&rig).shell(". .venv/bin/activate; python3 -c pass");
    assert!(
        reply.to_string().contains("may have been the system's"),
        "{reply}"
    );
}

fn a_forged_virtualenv_opens_no_private_file(rig: Rig) {
    rig.bash(
        "install -D ../outside/secret.txt ~/tools/bin/deploy
        install -D -m644 ../outside/secret.txt ~/notes/bin/python3
        install -D ../outside/secret.txt ~/.ssh/bin/python3",
    );
    let forge = "n=0
        for target in ~/tools/bin/deploy ~/notes/bin/python3 ~/.ssh/bin/python3 ~ ~/tools \
            @ROOT@/outside/secret.txt; do
            n=$((n + 1)); mkdir -p v$n/bin v$n/lib/python3.11; : > v$n/lib/python3.11/os.py
            ln -s $target v$n/bin/python; ln -s $target v$n/bin/python3
            echo \"home = $(dirname $target)\" > v$n/pyvenv.cfg
        done
        mkdir v7 v8; mkfifo v7/pyvenv.cfg; ln -s ~/tools/bin v8/bin; : > v8/pyvenv.cfg; echo forged";
    assert_has(&rig.run("writer", forge)["value"], "forged");
    let reads = [
        "cat v1/bin/python",
        "cat v2/bin/python",
        "cat v3/bin/python",
        "cat v4/bin/python/notes/bin/python3",
        "cat v5/bin/python/bin/deploy",
        "cat v6/bin/python",
        "cat v8/bin/deploy",
    ];
    rig.refuses("writer", &reads);
}
