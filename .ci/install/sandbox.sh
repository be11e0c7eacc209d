apt_install curl git-lfs util-linux
